"""The Markdown files: reading, writing, watching and indexing them."""
