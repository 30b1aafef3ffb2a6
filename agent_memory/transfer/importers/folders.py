"""Finding the folders that a flattened name such as `-home-ana-my-app` may stand for."""

import os
from collections.abc import Callable, Iterator


def unflatten(name: str, flatten: Callable[[str], str]) -> Iterator[str]:
    """The existing folders that flatten to `name`. Only those on the way to one are listed."""
    separator = flatten("/")
    pending = ["/"]
    while pending:
        parent = pending.pop()
        try:
            children = os.listdir(parent)
        except OSError:
            continue
        for child in children:
            path = os.path.join(parent, child)
            flat = flatten(path)
            if flat == name and os.path.isdir(path):
                yield path
            elif name.startswith(flat + separator):
                pending.append(path)
