"""`faceaudit redact-test`: whether redacted faces can still be named."""
