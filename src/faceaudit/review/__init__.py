"""The server behind `faceaudit review`, and its page."""
