"""Tables of words, written as text."""


def wordlist(text: str) -> frozenset[str]:
    return frozenset(text.split())
