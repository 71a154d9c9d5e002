"""Face recognisers that no maintained library builds. Layers bear the names that their authors' files use."""
