"""What a report says about a model's attributes."""
