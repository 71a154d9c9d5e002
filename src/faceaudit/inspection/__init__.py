"""Checks of a finished release: bare faces, metadata, other files, and its originals."""
