"""Putting Atlas into the clients' own settings, and taking it out. Taking it out needs only the standard library."""
