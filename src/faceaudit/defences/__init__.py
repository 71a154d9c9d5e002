"""Making a model leak less."""
