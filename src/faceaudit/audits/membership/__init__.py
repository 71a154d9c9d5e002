"""`membership`: whether a person, or a photo, can be told to be in a model."""
