"""What spans both audits: the demo, the settings file and the whole gate."""
