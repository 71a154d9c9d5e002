"""What a release holds that its pixels do not show."""
