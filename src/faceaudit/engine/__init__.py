"""Batched inference: device, precision, prefetch and progress."""
