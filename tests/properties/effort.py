"""How hard the properties are tried. They are seeded and brief, unless `ATLAS_HUNT` is set:

ATLAS_HUNT=50 pytest tests/properties    # random, with 50 times the examples
"""

import os

from hypothesis import settings

_HUNT = int(os.environ.get("ATLAS_HUNT") or 0)


def examples(count, **more):
    return settings(max_examples=count * (_HUNT or 1), derandomize=not _HUNT, print_blob=True, **more)
