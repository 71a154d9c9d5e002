"""Pictures, folders of people, tables, and output that is never half written."""
