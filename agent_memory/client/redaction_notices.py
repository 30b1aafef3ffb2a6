"""Telling a writer that a text was not stored whole, since a harmless id can look like a secret."""

from cortexdb.redact import REDACTED


def with_redaction_notice(reply: str, *stored: str) -> str:
    if not any(REDACTED in text for text in stored):
        return reply
    return (
        f"{reply}\nIt has {REDACTED} in place of what looked like a secret. If that is no secret, "
        'write it again with "id" or "hash" right before it.'
    )
