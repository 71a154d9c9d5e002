"""Telling who or what a picture shows, as pure functions on arrays: written once for both audits."""
