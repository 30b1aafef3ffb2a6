"""Taking text out of memory again, and keeping hostile text out. To follow a `forget`, start at `forgetting.py`."""
