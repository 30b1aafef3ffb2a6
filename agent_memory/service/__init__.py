"""The one process that runs the sixteen daemons."""
