"""Telling whom or what a picture shows: the recogniser, and the maths of matching and ranking."""
