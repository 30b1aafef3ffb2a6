"""The `knowledge/` folder as an Obsidian vault: notes, their links, and the pages generated from them."""
