"""Redacting faces, and auditing the result."""
