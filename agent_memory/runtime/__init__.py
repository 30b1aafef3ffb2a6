"""What every daemon stands on: sockets, validation, supervision, the bus, storage and logs."""
