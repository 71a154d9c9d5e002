"""Finding text and plates, and judging whether they can be read."""
