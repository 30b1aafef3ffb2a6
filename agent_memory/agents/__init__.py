"""Agent clients. Each has a file that defines its `Dialect`, and an entry in `dialects.py`."""
