"""Encrypted copies of a store, and putting them back. It works on files, so that it needs no running service."""
