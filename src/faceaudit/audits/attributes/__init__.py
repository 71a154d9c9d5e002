"""The model audit: what a model's outputs reveal about its people."""
