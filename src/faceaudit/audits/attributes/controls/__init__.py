"""The evidence that a model audit could have found a leak."""
