"""Attackers turn crops of a gallery and of probes into scores of shape (probes, people)."""
