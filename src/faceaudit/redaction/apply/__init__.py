"""`faceaudit redact`: a redacted copy of a folder tree."""
