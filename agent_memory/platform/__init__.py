"""What Atlas asks of the operating system: files, processes, git and the event loop."""
