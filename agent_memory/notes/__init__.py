"""The Markdown files of the memory folder: reading, writing, watching and indexing them.

The user edits these files too. `text/markdown.py` is the scanner that everything here reads them with.
"""
