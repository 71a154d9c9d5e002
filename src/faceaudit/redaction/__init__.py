"""The picture audit: whether redacted faces can still be named."""
