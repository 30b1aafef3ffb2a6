"""The fault campaign: real service processes are killed, starved and lied to, and what they promised is checked."""
