"""What Atlas asks of the operating system: files, processes, git and systemd."""
