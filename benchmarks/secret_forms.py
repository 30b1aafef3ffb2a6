"""Texts that hold a secret, made from forms and a seed."""

import base64
import string
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from typing import NamedTuple

DATA = Path(__file__).with_name("data")

_WORDS = """anchor badger cactus dolphin falcon garnet harbor jaguar kettle lantern marmot nectar otter pumpkin quartz
    raven saffron tundra velvet walrus yonder zephyr biscuit copper dragon monkey sunshine winter tiger banjo"""


class Sample(NamedTuple):
    place: str  # prompt, command or output
    form: str
    text: str
    secret: str


def samples(forms: Path, seed: int, each: int) -> Iterator[Sample]:
    """No secret is the same as another, or a part of one, so each can be sought on its own."""
    random, used = Random(seed), list[str]()
    for line in forms.read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            continue
        place, form = line.split(" ", 1)
        kind = form.partition("‹")[2].partition("›")[0]
        for _ in range(each):
            drawn = (_KINDS[kind](random) for _ in count())
            secret = next(new for new in drawn if not any(new in old or old in new for old in used))
            used.append(secret)
            yield Sample(place, form, form.replace(f"‹{kind}›", secret).replace("⏎", "\n"), secret)


def _drawn(alphabet: str, lengths: tuple[int, ...], random: Random) -> str:
    return "".join(random.choices(alphabet, k=random.choice(lengths)))


def _words(number: int, random: Random) -> list[str]:
    return random.sample(_WORDS.split(), number)


def _human(random: Random) -> str:
    """As people choose them: a word or two, with digits and perhaps a capital or a symbol."""
    first, second = _words(2, random)
    stems = (
        first,
        first.title(),
        first + second,
        f"{first.title()}-{second}",
        first.replace("a", "@").replace("o", "0"),
    )
    return f"{random.choice(stems)}{random.randint(10, 2030)}{random.choice(('', '', '!', '#', '$'))}"


_BASE62 = string.ascii_letters + string.digits
_KINDS: dict[str, Callable[[Random], str]] = {
    "base62": partial(_drawn, _BASE62, (16, 20, 24, 32, 40, 48)),
    "base36": partial(_drawn, string.ascii_lowercase + string.digits, (20, 25, 32, 40)),
    "base32": partial(_drawn, string.ascii_uppercase + "234567", (16, 32)),
    "base64": lambda random: base64.b64encode(random.randbytes(random.choice((24, 30, 32, 64)))).decode(),
    "base64url": partial(_drawn, f"{_BASE62}-_", (22, 35, 43, 68)),
    "symbols": partial(_drawn, f"{_BASE62}!#%*^@", (12, 16, 20)),
    "digits": partial(_drawn, string.digits, (8,)),
    **{f"hex{length}": partial(_drawn, "0123456789abcdef", (length,)) for length in (32, 40, 64)},
    "uuid": lambda random: str(uuid.UUID(bytes=random.randbytes(16), version=4)),
    "human": _human,
    "word": lambda random: "".join(_words(2, random)),
    "phrase": lambda random: random.choice(" -").join(_words(4, random)),
}
