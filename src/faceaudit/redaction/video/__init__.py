"""`redact` on videos."""
