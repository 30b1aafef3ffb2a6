"""Which project a folder belongs to, and which projects an action touches."""
