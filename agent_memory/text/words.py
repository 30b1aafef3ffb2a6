"""English words: a number with its noun, and lists of words."""


def counted(number: int, noun: str, plural: str = "") -> str:
    """As in "1 file" and "2,000 files". Give the plural where it takes more than an s."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def wordlist(text: str) -> frozenset[str]:
    return frozenset(text.split())
