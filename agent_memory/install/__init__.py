"""Installing, checking and removing Atlas. It uses the standard library alone, since it runs before any venv."""
