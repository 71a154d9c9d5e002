"""`repair`: a defence, with the audits that choose and prove it."""
