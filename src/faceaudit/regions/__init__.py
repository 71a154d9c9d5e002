"""What a picture or a video shows that may name someone, and where."""
