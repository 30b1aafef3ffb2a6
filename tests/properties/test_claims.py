import itertools
from dataclasses import dataclass

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule

from tests.properties.effort import examples
from tests.properties.models import AGENTS, SPANS, TICK, Model, explore

pytestmark = pytest.mark.slow

FOLDERS = ["a", "b", "ab"]
# The names that each part of a path stands for. Two parts that share any name share one of these.
FOLDER_PARTS = {
    **{name: {name} for name in FOLDERS},
    "*": {*FOLDERS, "a.py", "a.md"},
    "a*": {"a", "ab", "a.py", "a.md"},
    "*b": {"b", "ab"},
    "?b": {"ab"},
    "[ab]": {"a", "b"},
    "{ab,b}": {"ab", "b"},
    "**": None,
}
FILE_PARTS = {"a.py": {"a.py"}, "*.py": {"a.py"}, "*.md": {"a.md"}, "a.{py,md}": {"a.py", "a.md"}}
NAMES = FOLDER_PARTS | FILE_PARTS
PARTS = st.sampled_from(FOLDERS) | st.sampled_from(list(FOLDER_PARTS))
RESOURCES = st.builds(
    lambda above, last: "/".join([*above, last]), st.lists(PARTS, max_size=2), PARTS | st.sampled_from(list(FILE_PARTS))
)
SPELLINGS = st.sampled_from(["{}", "./{}", "x/../{}"])


def could_overlap(*resources):
    """Whether some path lies under both."""

    def meet(one, other):
        for ours, theirs in ((one, other), (other, one)):
            if ours[:1] == ["**"]:
                return meet(ours[1:], theirs) or (bool(theirs) and meet(ours, theirs[1:]))
        if not one or not other:
            return one == other
        return bool(NAMES[one[0]] & NAMES[other[0]]) and meet(one[1:], other[1:])

    paths = [resource.split("/") for resource in resources]
    return meet(*(parts if parts[-1] in FILE_PARTS else [*parts, "**"] for parts in paths))


@dataclass
class Lease:
    token: int
    until: int


class Claims(Model):
    def __init__(self, service, api):
        super().__init__(service)
        service.advance(4 * TICK)  # the last run's claims lapse
        self.apis = {"app": api, "other": self.api, "global": service.api("ana", "global")}
        self.leases, self.highest = {}, {}

    def held(self, seen_from):
        return {
            (project, agent, resource): lease
            for (project, agent, resource), lease in self.leases.items()
            if lease.until > self.now and (project == seen_from or "global" in (project, seen_from))
        }

    @rule(project=st.sampled_from(["app", "other"]), agent=AGENTS, resource=RESOURCES, spelling=SPELLINGS, ttl=SPANS)
    def claim(self, project, agent, resource, spelling, ttl):
        held = self.held(project)
        rivals = {(who, what) for _, who, what in held if who != agent and could_overlap(what, resource)}
        if project != "app" and set(resource.split("/")) <= {*FOLDERS}:
            spelling += "/"  # there is no disk to show that it is a folder
        answer = self.apis[project].coord_claim(agent, spelling.format(resource), ttl=ttl)
        assert answer["granted"] == (not rivals)
        if rivals:
            assert (answer["holder"], answer["held"]) in rivals
            return
        if renewed := held.get((project, agent, resource)):
            assert answer["token"] == renewed.token
        else:
            assert answer["token"] > self.highest.get(project, 0)
            self.highest[project] = answer["token"]
        self.leases[project, agent, resource] = Lease(answer["token"], self.now + ttl)

    @rule(resource=RESOURCES, ttl=SPANS)
    def claim_everywhere(self, resource, ttl):
        self.claim("global", "gus", resource, "{}", ttl)

    def earlier(self, data):
        project, agent, resource = data.draw(st.sampled_from(list(self.leases)))
        return project, agent if project == "global" else data.draw(st.just(agent) | AGENTS), resource

    @precondition(lambda self: self.leases)
    @rule(data=st.data(), ttl=SPANS)
    def claim_again(self, data, ttl):
        self.claim(*self.earlier(data), "{}", ttl)

    @precondition(lambda self: self.leases)
    @rule(data=st.data())
    def release(self, data):
        project, agent, resource = self.earlier(data)
        self.apis[project].coord_release(agent, resource)
        if lease := self.leases.get((project, agent, resource)):
            lease.until = self.now

    @invariant()
    def the_lists_show_what_is_held(self):
        for project, api in self.apis.items():
            listed = [(claim["holder"], claim["resource"], claim["token"]) for claim in api.coord_claims()]
            expected = [(agent, resource, lease.token) for (_, agent, resource), lease in self.held(project).items()]
            assert sorted(listed) == sorted(expected)


@pytest.fixture(autouse=True)
def folders(repo):
    for parts in itertools.product(FOLDERS, repeat=3):
        repo.path.joinpath(*parts).mkdir(parents=True)


def test_a_claim_is_refused_exactly_when_it_could_overlap(service, api):
    @examples(70)
    @given(RESOURCES, RESOURCES)
    @example("a/a*", "**/*.py")
    @example("*/b", "**/*.py")
    @example("{ab,b}", "*/a.py")
    def check(one, other):
        service.advance(TICK)
        assert api.coord_claim("ana", one)["granted"]
        assert api.coord_claim("ben", other)["granted"] != could_overlap(one, other)

    check()


def test_claims_follow_the_model(service, api):
    explore(lambda: Claims(service, api), runs=8)
