"""Where the faces in a picture are, and how to cut them out."""
