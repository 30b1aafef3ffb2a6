"""Whatever arrives on a socket gets one reply, a result or a refusal, and the connection goes on working."""

import inspect
import itertools
import json
from collections.abc import Sequence
from types import NoneType, UnionType
from typing import Annotated, Literal, Required, Union, get_args, get_origin, get_type_hints, is_typeddict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_memory.client import arguments, wire
from agent_memory.client.operations import OPERATIONS
from tests.properties.effort import examples
from tests.properties.inputs import HARMS, INSIDE, JUNK, TEXT, as_json, damaged
from tests.support.service import Raw, request

pytestmark = pytest.mark.slow

DIALLING = ("team_init", "team_join")  # well-formed arguments would name a server to connect to
TIMES = ["2026-03-01", "2026-03-01T14:30Z", "0100-01-01T00:00+23:59", "1969-12-31T23:59:59", "8999-12-31T23:59-12:00"]
NAMES = ["ana", "ben", "*", "note", "UTC", "* * * * *", "0 0 31 2 *", "markdown", "gstack", "mcp-memory", "codex"]


@pytest.fixture
def ask(service, assert_unharmed):
    connections = {daemon: Raw(service.settings, daemon) for daemon in wire.SOCKETS}

    def ask(daemon, line):
        reply = connections[daemon].ask(line + b"\n")
        assert connections[daemon].ask(request("ping", id="next"))["id"] == "next"
        assert_unharmed()
        json.dumps(reply, allow_nan=False)
        assert ("result" in reply) != ("error" in reply)
        if error := reply.get("error"):
            assert error["type"] in ("InvalidInput", "NotFound", "Conflict"), error
            assert error["message"]
        return reply

    yield ask
    for connection in connections.values():
        connection.close()


def values_of(hint, known):
    """Values of a declared type, most of which pass its check and so reach the daemon."""
    origin, parts = get_origin(hint), get_args(hint)
    if hint == arguments.Folder:
        return st.sampled_from(["app", "app/README.md"]) | INSIDE
    if origin is Annotated:
        match parts[1]:
            case arguments.Chars(most, line=line):
                return (st.sampled_from(known) | TEXT if line else TEXT).map(lambda text: text[:most] or "x")
            case arguments.Between(least, most):
                return st.sampled_from([least, most, min(most, least + 1)])
            case arguments.Moment():
                return st.sampled_from(TIMES)
        return values_of(parts[0], known)
    if origin in (Union, UnionType, Required):
        return st.one_of([st.none() if part is NoneType else values_of(part, known) for part in parts])
    if origin is Literal:
        return st.sampled_from(parts)
    if origin is Sequence:
        return st.lists(values_of(parts[0], known), max_size=3)
    if is_typeddict(hint):
        return fields_of(get_type_hints(hint, include_extras=True), hint.__required_keys__, known)
    return st.booleans() if hint is bool else JUNK


def fields_of(hints, required, known):
    values = {name: values_of(hint, known) for name, hint in hints.items()}
    optional = {name: values.pop(name) for name in hints if name not in required}
    return st.fixed_dictionaries(values, optional=optional)


def arguments_of(operation, known):
    parameters = list(inspect.signature(operation.declaration).parameters.values())[1:]
    required = {parameter.name for parameter in parameters if parameter.default is parameter.empty}
    return fields_of({parameter.name: parameter.annotation for parameter in parameters}, required, known)


def envelope(number, name, args):
    return {"v": 1, "id": f"r{number}", "op": name, "agent": "ana", "project": {"cwd": "app"}, "args": args}


def test_any_bytes_are_refused(ask):
    valid = request("recall", query="cache").rstrip()
    spliced = st.builds(
        lambda at, cut, new: valid[:at] + new + valid[at + cut :], *[st.integers(0, 90)] * 2, st.binary()
    )
    encoded = st.sampled_from(["utf-16", "utf-32-be", "utf-8-sig"]).map(valid.decode().encode)

    @examples(60)
    @given(st.sampled_from(list(wire.SOCKETS)), st.binary() | spliced | encoded | JUNK.map(as_json).map(str.encode))
    def check(daemon, line):
        ask(daemon, line.replace(b"\n", b" "))

    check()


def test_a_damaged_envelope_is_refused_or_served(ask):
    numbers = itertools.count()
    more = {"login": "ana", "conversations": ["c1"], "zone": "Europe/Oslo", "spooled_at": 1.7e9}
    calls = [("remember", {"text": "A fact"}), ("digest", {}), ("task_push", {"title": "T", "every": "0 9 * * *"})]

    @examples(60)
    @given(st.sampled_from(calls), st.sampled_from(["cwd", "folder", "name"]), HARMS)
    def check(call, locator, harms):
        message = envelope(next(numbers), *call) | more | {"project": {locator: "app"}}
        ask(OPERATIONS[call[0]].daemon, as_json(damaged(message, harms)).encode())

    check()


def test_every_operation_answers_any_arguments(api, repo, ask):
    repo.commit("first", "README.md")
    api.write_knowledge("note", "# Note\nSee [[other]].\n")
    stored = [
        api.remember("A fact"),
        api.lesson("Never run `make`"),
        api.task_push("T"),
        api.msg_send("ben", "ana", "Hi"),
    ]
    known, numbers = [each["id"] for each in stored] + NAMES, itertools.count()

    for operation in OPERATIONS.values():

        @examples(3)
        @given(st.just(operation), arguments_of(operation, known), st.just([]) | HARMS)
        def check(operation, args, harms):
            args = damaged(args, harms)
            if operation.name in DIALLING:
                args["no such argument"] = 1
            if isinstance(args.get("wait"), int | float) and 0 < args["wait"] <= 86_400:
                args["wait"] = 0.001
            ask(operation.daemon or "md_reader", as_json(envelope(next(numbers), operation.name, args)).encode())

        check()


def test_damaged_records_of_an_export_leave_the_store_usable(service, api, ask):
    api.revise(api.remember("A fact", tags=["t"], files=["a.py"], key="k", ttl=9999)["id"], "A better fact")
    api.forget(api.remember("Something to forget")["id"])
    api.lesson("Never run `make`", when="make *", block=True)
    api.decide("Use uv", "It is quick")
    api.write_session("Halfway", next_steps=["Finish"], open_questions=["When?"])
    api.write_knowledge("note", "# Note\n")
    pages = [api.export_page()]
    while cursor := pages[-1]["cursor"]:
        pages.append(api.export_page(cursor))
    records, numbers = [record for page in pages for record in page["records"]], itertools.count()

    @examples(8)
    @given(st.lists(HARMS, min_size=len(records), max_size=len(records)))
    def check(harms):
        number = next(numbers)
        fresh = [  # or they would be passed over as known
            {**each, "id": f"{number:08x}{each['id'][8:]}", "text": f"{each['text']} {number}"}
            if each["type"] == "memory"
            else each
            for each in records
        ]
        sent = [damaged(record, its[:1]) for record, its in zip(fresh, harms, strict=True)]
        for record in sent:
            ask("memory_sync", as_json(envelope(next(numbers), "import_records", {"records": [record]})).encode())
        assert api.get_context("fact")
        assert api.digest(depth="deep")
        assert api.recall("fact")
        assert api.lessons_for(command="make all")

    check()
