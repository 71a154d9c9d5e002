"""Model inversion: a picture of each class, from a target's scores, templates or weights."""
