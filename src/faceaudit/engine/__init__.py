"""Batched inference: device, precision and graph optimisation."""
