"""What Atlas raises. A message gives the cause, then the remedy."""


class AtlasError(Exception):
    """The base of every Atlas error."""


class InvalidInput(AtlasError):
    """An argument or a setting is wrong, or past a limit."""


class NotFound(AtlasError):
    """What was asked for does not exist."""


class Conflict(AtlasError):
    """Someone else holds it, or its state has moved on."""


class Unavailable(AtlasError):
    """The service, one of its daemons or its storage cannot answer now."""
