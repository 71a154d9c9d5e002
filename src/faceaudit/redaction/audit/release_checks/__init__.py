"""Pictures that some other tool has already redacted."""
