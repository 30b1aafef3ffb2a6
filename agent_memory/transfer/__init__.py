"""Moving memory in and out of a store.

`export` writes Atlas's own format, and `export_importer` reads it back. Other tools' files are parsed by `importers`,
and `tool_imports` stores what those find and keeps it up to date.
"""
