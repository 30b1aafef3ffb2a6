"""What the hook process does by itself when the service does not answer."""
