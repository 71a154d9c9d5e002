"""What a report says about redacted pictures."""
