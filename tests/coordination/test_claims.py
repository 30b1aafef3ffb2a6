import itertools
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_memory import InvalidInput
from agent_memory.coordination.claims.claims import Claims
from agent_memory.coordination.claims.overlap import overlap
from agent_memory.hub.bus import Peer
from agent_memory.hub.caller import Caller
from tests.support.backends import *  # noqa: F403


@pytest.mark.parametrize(
    ("one", "other", "clash"),
    [
        ("src/**", "src/a/b.py", True),
        ("src", "src/a.py", True),
        ("src", "src/*.py", True),
        ("src/*", "src/sub/a.py", True),
        ("src/*.py", "src/a*", True),
        ("**/*.py", "a.py", True),
        ("**/*.py", "src/**", True),
        ("**/test_*.py", "src/**/*_api.py", True),
        ("src/*.{js,ts}", "src/a.ts", True),
        ("src/[ab].py", "src/a.py", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("packages/api-*", "packages/api-v2/a.py", True),
        ("packages/api-*", "**/*.py", True),
        ("packages/*/src", "**/*.py", True),
        ("{src,lib}", "*/a.py", True),
        ("v[12]", "v*", True),
        ("v[12]", "w*", False),
        ("src", "src2/a.py", False),
        ("src/*.py", "src/sub/a.py", False),
        ("src/*.py", "src/*.md", False),
        ("**/*.py", "**/*.md", False),
        ("**/*.py", "docs/a.md", False),
        ("src/**", "tests/**", False),
        ("app/[id]/page.tsx", "app/[uid]/page.tsx", False),
        ("**", "/etc/hosts", False),
    ],
)
def test_overlap(one, other, clash):
    assert overlap(one, other) == overlap(other, one) == clash


def matches(pattern, path):
    if not pattern:
        return not path
    if pattern[0] == "**":
        return any(matches(pattern[1:], path[skip:]) for skip in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], pattern[0]) and matches(pattern[1:], path[1:])


GLOBS = st.lists(st.sampled_from(["a", "b", "ab", "a*", "*b", "?", "*", "**"]), min_size=1, max_size=4)
PATHS = [path for length in range(1, 5) for path in itertools.product(["a", "b", "ab"], repeat=length)]


@given(GLOBS, GLOBS)
def test_globs_that_match_a_common_path_always_overlap(one, other):
    common = any(matches(one, path) and matches(other, path) for path in PATHS)
    assert overlap("/".join(one), "/".join(other)) >= common


def test_every_spelling_of_a_held_path_is_refused(service, api, repo, home):
    repo.commit("first", "src/a.py")
    tree = repo.worktree(home / "tree")
    (repo.path / "alias").symlink_to("src")
    api.coord_claim("ana", "src/**", reason="refactoring")
    for spelling in (
        "./src/a.py",
        repo.path / "src/a.py",
        tree.path / "src/a.py",
        "x/../src//a.py",
        "alias/a.py",
        "s\0rc/a.py",
    ):
        claim = service.api("bo", repo.path / "src").coord_claim("bo", spelling)
        assert claim == {**claim, "granted": False, "resource": "src/a.py", "holder": "ana", "reason": "refactoring"}
    assert not api.coord_claim("bo", ".")["granted"]
    assert not service.api("bo").coord_claim("bo", repo.path / "src/a.py")["granted"]
    assert service.api("bo", "other").coord_claim("bo", "src/a.py")["granted"]
    assert api.coord_claim("ana", "src/a.py")["granted"]


def test_a_folder_holds_what_a_glob_could_match_in_it(api, repo):
    (repo.path / "src").mkdir()
    api.coord_claim("ana", "src")
    assert not api.coord_claim("bo", "**/*.py")["granted"]
    assert api.coord_release("ana", "src/")["released"]


def test_a_lease_is_renewed_outlives_a_restart_and_lapses(service, api):
    first = api.coord_claim("ana", "deploy", ttl=100)
    service.advance(90)
    assert api.coord_claim("ana", "deploy", ttl=100)["token"] == first["token"]
    service.restart()
    service.advance(90)
    assert not api.coord_claim("bo", "deploy")["granted"]
    service.advance(11)
    assert api.coord_claims() == []
    service.run(service.orchestrator.tidy())
    assert api.coord_claim("bo", "deploy")["token"] > first["token"]


def test_only_its_holder_releases_a_claim(api):
    api.coord_claim("ana", "a.py")
    outcomes = [api.coord_release(agent, "a.py") for agent in ("bo", "ana", "ana")]
    assert [(each["released"], each["holder"]) for each in outcomes] == [(False, "ana"), (True, "ana"), (False, None)]


def test_of_many_who_race_one_is_granted(api):
    with ThreadPoolExecutor(16) as pool:
        assert (
            sum(pool.map(lambda n: api.coord_claim(f"agent{n}", "src/**" if n % 2 else "src/a")["granted"], range(16)))
            == 1
        )


def test_presence_is_per_project_and_lapses(service, api):
    api.coord_presence("ana", "first")
    api.coord_presence("ana", "second")
    service.api("bo", "other").coord_presence("bo", "elsewhere", ttl=10)
    assert [entry["work"] for entry in api.coord_who()] == ["second"]
    assert len(service.api().coord_who()) == 2
    service.advance(11)
    api.coord_claim("ana", "x")
    assert len(api.coord_leave("ana")) == 1
    assert service.api().coord_who() == api.coord_claims() == []


def test_claims_are_handed_over_whole_and_with_new_tokens(service, api):
    before = [api.coord_claim("ana", resource, reason="why") for resource in ("a.py", "src/**")]
    api.coord_claim("cy", "c.py")
    hub = service.orchestrator.hub
    caller = Caller("ana", hub.projects.named("app").id, None, (), "request", None, None, Peer())
    moved = service.run(hub.get(Claims).hand_over(caller, "ana", "bo"))
    assert [(claim["resource"], claim["reason"]) for claim in moved] == [("a.py", "why"), ("src/**", "why")]
    assert moved[0]["token"] > before[1]["token"]
    assert [claim["holder"] for claim in api.coord_claims()] == ["cy", "bo", "bo"]


@pytest.mark.parametrize("backend", ["sqlite"])  # refused before either is reached
def test_a_glob_that_would_explode_is_refused(api):
    with pytest.raises(InvalidInput, match="limit of 64"):
        api.coord_claim("ana", "{a,b}" * 500)
