"""One package for each audit. None imports another."""
