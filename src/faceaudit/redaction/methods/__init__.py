"""The ways to redact a face, each written once for `redact` and `redact-test`."""
