"""Agent clients. Each has a folder with its hook dialect, its transcript reader and its wiring."""
