"""Leased claims on paths, folders, globs and names."""
