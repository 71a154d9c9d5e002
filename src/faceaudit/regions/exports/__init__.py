"""Boxes as labelling tools export them. Each reader gives `BoxRow`s."""
