"""Which project a folder belongs to, which projects an action touches, and which are excluded."""
