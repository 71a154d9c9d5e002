"""Which parts of a face a model's answers rest on."""
