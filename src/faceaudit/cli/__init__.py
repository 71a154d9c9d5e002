"""One file per command: read the options, call the library, render."""
