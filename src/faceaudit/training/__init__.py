"""One training loop, for targets, filters and learned attackers."""
