"""What the service gives to every feature: the hub, the bus, the caller, and the shape of a daemon."""
