"""Directive files: the instructions that users write for clients. All of it reads the disk, so call it in a thread."""
