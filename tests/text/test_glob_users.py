"""Claims and lessons read a glob alike. `backend` runs each test on SQLite and on a team's Postgres."""

import pytest

from agent_memory import InvalidInput
from tests.support.backends import *  # noqa: F403

GUARDED = {
    "{src,lib/{a,b}}/**/*.{pem,key}": ("lib/b/.hidden.key", "lib/c/a.key"),
    "logs/{1..3}.txt": ("logs/2.txt", "logs/4.txt"),
    "web/[id]/*.tsx": ("web/[id]/page.tsx", "web/[slug]/page.tsx"),
    "{{cookiecutter.name}}/*.py": ("{{cookiecutter.name}}/a.py", "other/a.py"),
}


def test_a_claim_and_a_lesson_guard_the_same_files(api):
    for glob, (inside, outside) in GUARDED.items():
        lesson = api.lesson(f"Hands off {glob}", files=[glob])
        assert api.coord_claim("ana", glob)["granted"]
        assert [api.coord_claim("bo", path)["granted"] for path in (inside, outside)] == [False, True]
        applies = [lesson["id"] in {each["id"] for each in api.lessons_for(path=path)} for path in (inside, outside)]
        assert applies == [True, False]
    huge = "{a,b}" * 40
    for refused in (lambda: api.coord_claim("ana", huge), lambda: api.lesson("Hands off", files=[huge])):
        with pytest.raises(InvalidInput, match="over the limit"):
            refused()
