"""What `redact` leaves for checking its work by eye."""
