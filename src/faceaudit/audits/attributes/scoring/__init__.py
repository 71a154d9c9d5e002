"""The attacks and their scores, as pure functions on arrays."""
