"""One parser for each other tool's memory. An importer only reads files; `tool_imports` does the rest.

To add one, write a module here with the two functions of `interface.Importer`, and register it in `sources`.
"""
