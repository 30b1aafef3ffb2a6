"""What a programmer knows without being told: words, tools and files, and the ways to say one thing."""
