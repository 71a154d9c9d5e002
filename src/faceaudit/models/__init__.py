"""Any model file becomes one network that owns its preprocessing."""
