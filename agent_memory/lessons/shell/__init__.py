"""How a call compares with a command that a lesson names."""
