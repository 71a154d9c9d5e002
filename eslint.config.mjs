import js from "@eslint/js";
import globals from "globals";

// The page is opened as a file, where browsers load no modules.
export default [js.configs.recommended, { languageOptions: { sourceType: "script", globals: globals.browser } }];
