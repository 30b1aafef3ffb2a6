"""The names that Atlas gives to conversations."""

import hashlib

_ADJECTIVES = """amber azure bold brisk calm clear coral crisp deft eager fair fleet glad golden hardy hazel jade keen
    kind lively lucid merry mild nimble olive plucky quiet rapid sage spry swift tidy""".split()  # noqa: SIM905
_ANIMALS = """badger beaver bison crane dingo eagle egret falcon ferret finch gecko heron ibis koala lemur lynx marten
    moose newt okapi orca otter panda puffin quail raven robin seal stoat tapir walrus wren""".split()  # noqa: SIM905


def name_for(session: str) -> str:
    """A readable name that any process can work out from the session's id, with 26 bits to keep a team's apart."""
    first, second, *rest = hashlib.blake2b(session.encode(errors="replace"), digest_size=4).digest()
    return f"{_ADJECTIVES[first % 32]}-{_ANIMALS[second % 32]}-{bytes(rest).hex()}"
