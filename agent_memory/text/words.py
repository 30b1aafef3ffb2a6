"""English words: a number with its noun, and lists of words."""


def counted(number: int, noun: str, plural: str = "") -> str:
    """As in "1 file" and "2,000 files". Give the plural where it takes more than an s."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def wordlist(text: str) -> frozenset[str]:
    """A set of words, written as one text with spaces between them."""
    return frozenset(text.split())
