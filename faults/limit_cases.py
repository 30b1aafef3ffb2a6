"""Each stated limit, with a way to give Atlas input of any size against it.

The numbers are the manual's, written out again, so a limit that moves in the code alone fails here.
"""

import inspect
import json
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from agent_memory import InvalidInput, MemoryAPI, Unavailable
from agent_memory.client import spool, wire
from agent_memory.client.arguments import Chars, Items
from agent_memory.client.operations import OPERATIONS

MIB = 1 << 20


@dataclass(frozen=True)
class Limit:
    what: str
    most: int
    named: str  # a pattern for how its refusal must give it
    attempt: Callable[[int], object]  # with input of this size; it raises `InvalidInput` if that is refused
    far: int
    at_once: bool = True  # the refusal is the service's direct answer, with no process to start or file to write


def prose(size: int) -> str:
    return ("The cache is warmed after each deploy.\n" * (size // 39 + 1))[: size - 1] + "."


def _refuse_for(reasons: list[str]) -> None:
    """Some limits are reported beside a result."""
    if reasons:
        raise InvalidInput(" ".join(reasons))


def every_argument(api: MemoryAPI) -> Iterator[Limit]:
    """Each text and list of each operation, by its declaration. These are only tried past the limit."""

    def attempt(operation: str, required: list[str], name: str, unit: Any, size: int) -> object:
        others = dict.fromkeys(set(required) - {name}, "x")  # arguments are checked in the order given
        return _exchange(api, operation, _request(operation, {name: unit * size, **others}))

    for operation in OPERATIONS.keys() - {"team_init"}:  # with a broken check it would dial a server
        parameters = list(inspect.signature(OPERATIONS[operation].declaration).parameters.values())[1:]
        required = [each.name for each in parameters if each.default is each.empty]
        for parameter in parameters:
            for hint in (parameter.annotation, *get_args(parameter.annotation)):
                rule = get_args(hint)[1] if get_origin(hint) is Annotated else None
                is_element = hint is not parameter.annotation and type(None) not in get_args(parameter.annotation)
                if isinstance(rule, Chars | Items) and not is_element and rule.most < 8 * MIB:
                    give = partial(attempt, operation, required, parameter.name, "x" if type(rule) is Chars else ["x"])
                    yield Limit(f"{operation}({parameter.name})", rule.most, f"{rule.most:,}", give, MIB)


def of_calls(api: MemoryAPI) -> Iterator[Limit]:
    texts: dict[str, tuple[int, Callable[[str], object]]] = {
        "an agent's name": (256, lambda text: api.coord_presence(text, "work")),
        "a tag": (256, lambda text: api.remember("Tagged", tags=[text])),
        "a key": (256, lambda text: api.remember("Keyed", key=text)),
        "a memory's path": (4096, lambda text: api.remember("Placed", files=[text])),
        "a claim's path": (4096, lambda text: api.coord_claim("ana", text)),
        "a memory": (64_000, api.remember),
        "a memory in a batch": (64_000, lambda text: api.remember_many([{"text": text}])),
        "a lesson": (64_000, api.lesson),
        "a message": (64_000, lambda text: api.msg_send("ana", "ben", "Long", text)),
        "a query": (64_000, api.recall),
        "a brief's query": (64_000, api.get_context),
        "a session's state": (64_000, api.write_session),
    }
    lists: dict[str, Callable[[list[str]], object]] = {
        "tags": lambda items: api.remember("Many tags", tags=items),
        "files": lambda items: api.remember("Many files", files=items),
        "a lesson's files": lambda items: api.lesson("Mind these", files=items),
        "steps": lambda items: api.write_session("Many steps", next_steps=items),
    }

    def with_text(call: Callable[[str], object], size: int) -> object:
        return call(prose(size).replace("\n", "/"))

    def with_list(call: Callable[[list[str]], object], size: int) -> object:
        return call([f"n{number}" for number in range(size)])

    def deep_glob(size: int) -> object:
        return api.coord_claim("ana", "d/" * size + "*.py")

    def braces(size: int) -> object:
        return api.coord_claim("ana", "{" + ",".join(map(str, range(size))) + "}")

    def nested(size: int) -> object:
        data = "[" * (size - 2) + "]" * (size - 2)  # the request and its `args` are two levels
        line = _request("publish", {"topic": "deep", "data": "DATA"}).replace(b'"DATA"', data.encode())
        return _exchange(api, "publish", line)

    def padded(size: int) -> object:
        return _exchange(api, "recall", _request("recall", {"query": "cache"}).rjust(size + 1))  # its line's end

    for what, (most, call) in texts.items():
        yield Limit(what, most, f"{most:,}", partial(with_text, call), 8 * MIB)
    for what, listing in lists.items():
        yield Limit(f"a list of {what}", 1000, "1,000", partial(with_list, listing), 200_000)
    yield Limit("a glob's depth", 64, "64", deep_glob, 2000)
    yield Limit("a glob's choices", 64, "64", braces, 1000)
    yield Limit("an event's data", 10**6, "1,000,000", lambda size: api.publish("big", "x" * (size - 2)), 15 * MIB)
    yield Limit(
        "a project's notes", 8 * MIB, "8 MiB|8,388,608", lambda size: api.write_warm("a", prose(size)), 15 * MIB
    )
    yield Limit("a request's depth", 64, "64", nested, MIB)
    yield Limit("a request's size", 16 * MIB, "16 MiB", padded, 256 * MIB)


def of_files(api: MemoryAPI, folder: Path) -> Iterator[Limit]:
    names = (folder / f"input{number}" for number in count())

    def by_hand(size: int) -> object:
        path = api.settings.memory_dir / "knowledge/large.md"
        try:
            _fill(path, prose(min(size, 8 * MIB)), size)
            return api.get_knowledge("large")
        finally:
            path.unlink()

    def front_matter(source: str) -> None:
        api.write_knowledge("head", f"---\n{source}\n---\nBody\n", overwrite=True)
        _refuse_for(api.read_knowledge("head")["problems"])

    def links(size: int) -> None:
        api.write_knowledge("links", "[[links]]\n" * size, overwrite=True)
        _refuse_for(api.read_knowledge("links")["problems"])

    def imported(source: str, suffix: str, text: str, size: int) -> None:
        _fill(path := next(names).with_suffix(suffix), text, size)
        report = api.import_source(source, path, wait=600)
        path.unlink()
        _refuse_for([each["reason"] for each in report["skipped"]])

    def entity(name: str) -> str:
        return json.dumps({"type": "entity", "name": name}) + "\n"

    def markdown(size: int) -> None:
        imported("markdown", ".md", prose(min(size, 8 * MIB)), size)

    def entry(size: int) -> None:
        imported("mcp-memory", ".jsonl", row := entity(prose(size)), len(row))

    def line(size: int) -> None:
        imported("mcp-memory", ".jsonl", entity("Padded").rjust(size), size)

    def log(size: int) -> None:
        imported("mcp-memory", ".jsonl", entity("Padded") + ("\n".rjust(MIB) * 256 if size == 256 * MIB else ""), size)

    def long_head(size: int) -> None:
        front_matter("k: " + "x" * (size - 3))

    def deep_head(size: int) -> None:
        front_matter("k: " + "[" * (size - 1) + "]" * (size - 1))

    yield Limit("a note written by hand", 8 * MIB, "8 MiB", by_hand, 4096 * MIB, at_once=False)
    yield Limit("front matter", 64_000, "64,000", long_head, 4 * MIB, at_once=False)
    yield Limit("front matter's depth", 20, "20", deep_head, 500, at_once=False)
    yield Limit("a note's links", 10_000, "10,000", links, 200_000, at_once=False)
    yield Limit("an imported Markdown file", 8 * MIB, "8 MiB", markdown, 4096 * MIB, at_once=False)
    yield Limit("an imported entry", 64_000, "64,000", entry, 8 * MIB, at_once=False)
    yield Limit("an imported line", 16 * MIB, "16 MiB", line, 128 * MIB, at_once=False)
    yield Limit("an imported log", 256 * MIB, "256 MiB", log, 4096 * MIB, at_once=False)


def of_commands(api: MemoryAPI, folder: Path) -> Iterator[Limit]:
    def run(*arguments: str, given: str) -> None:
        command = [sys.executable, "-P", "-m", "agent_memory", *arguments]
        done = subprocess.run(
            command, input=given, capture_output=True, text=True, env=api.settings.environ, cwd=folder
        )
        if done.returncode not in (0, 1) or "Traceback" in done.stderr:
            raise Unavailable(done.stderr)
        _refuse_for([done.stderr + done.stdout] * done.returncode)

    def mail(size: int) -> None:
        run("send", "ben", given=prose(size))

    def piped(size: int) -> None:
        run("remember-many", given='{"text": "Piped"}'.rjust(size))

    def profile(line: str, size: int) -> None:
        (path := folder / "profile.yaml").write_text(f"command: [cat]\n{line.format(size)}\n")
        run("work", str(path), "--show", given="")

    yield Limit("a worker's timeout", 86_400, "24h", partial(profile, "timeout: {}"), 10**30, at_once=False)
    yield Limit("a worker's concurrency", 32, "32", partial(profile, "concurrency: {}"), 10**30, at_once=False)
    yield Limit("mail from standard input", 64_000, "64,000", mail, 15 * MIB, at_once=False)
    yield Limit("standard input", 16 * MIB, "16 MiB", piped, 128 * MIB, at_once=False)


def of_spool(folder: Path) -> Iterator[Limit]:
    spools = (folder / f"spool{number}" for number in count())

    def one_more(queued: int, size: int) -> None:
        (queue := next(spools)).mkdir()
        for number in range(queued):
            _fill(queue / f"{number}.json", "", size)
        try:
            spool.put(queue, b"\n")
        except Unavailable as error:
            raise InvalidInput(str(error)) from None

    yield Limit("the spool's writes", 10_000, "10,000", lambda size: one_more(size - 1, 0), 20_000, at_once=False)
    yield Limit("the spool's size", 64 * MIB, "64 MiB", lambda size: one_more(1, size - 1), 4096 * MIB, at_once=False)


def of_dashboard(port: int, token: str) -> Limit:
    def post(size: int) -> None:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/api/task_push", b'{"title": "T"}'.rjust(size), headers
        )
        try:
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60).close()
        except urllib.error.HTTPError as error:
            raise InvalidInput(error.read().decode()) from None

    return Limit("the dashboard's request", MIB, "1 MiB|1,048,576", post, 2 * MIB, at_once=False)


def _fill(path: Path, text: str, size: int) -> None:
    """The text, cut to `size` or followed by a hole, which takes no room on the disk."""
    with path.open("w") as file:
        file.write(text)
        file.truncate(size)


def _request(operation: str, args: dict[str, Any]) -> bytes:
    return wire.encode({"v": wire.VERSION, "id": str(time.time_ns()), "op": operation, "args": args})


def _exchange(api: MemoryAPI, operation: str, line: bytes) -> object:
    """Past the client, which would refuse some of these itself."""
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
        connection.settimeout(api.timeout)
        connection.connect(str(api.settings.socket_dir / wire.SOCKETS[OPERATIONS[operation].daemon or "md_reader"]))
        connection.sendall(line)
        return wire.result_of(replies.readline())
