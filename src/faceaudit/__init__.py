"""Measure what a face model or a set of redacted pictures reveals about the people in it."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that `--help` and `report` never wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
