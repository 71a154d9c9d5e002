"""What joins the parts: the demo, training, stored results, the settings file and the whole gate."""
