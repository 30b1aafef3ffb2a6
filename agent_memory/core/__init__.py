"""What the daemons share: projects, memories, sessions and the Markdown files."""
