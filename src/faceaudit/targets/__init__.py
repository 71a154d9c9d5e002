"""What is audited: anything that scores every class for a picture."""
