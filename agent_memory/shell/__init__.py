"""The programs that a shell command line would run, each with its arguments, variables and folder.

`calls` is the way in. `syntax` parses the line, `wrappers` looks through programs that run another, `folders` follows
`cd`, and `effects` says what a call writes, or that it only looks.
"""

from itertools import pairwise
from typing import NamedTuple

from agent_memory.shell.folders import Position
from agent_memory.shell.syntax import MOST_CALLS, MOST_NESTING, Simple, split
from agent_memory.shell.wrappers import SHELLS, VALUED_OPTIONS, wrapped
from agent_memory.text.patterns import regex

_ASSIGNMENT = regex(r"[A-Za-z_]\w*=")
_VERSIONED = regex(r"(python|pip|php|ruby)[\d.]+")
_SAME_PROGRAM = {
    "gradlew": "gradle",
    "mvnw": "mvn",
    "gmake": "make",
    "py.test": "pytest",
    "k": "kubectl",
    "bazelisk": "bazel",
    "apt-get": "apt",
    "flyctl": "fly",
    "sls": "serverless",
    "eas-cli": "eas",
}


class Call(NamedTuple):
    """One program being run. `sudo rm x` is two calls, the second with the first as its `outer`."""

    program: str
    args: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    redirects: tuple[str, ...] = ()  # the files that its output goes to
    outer: "Call | None" = None
    spelled: str = ""  # the program as it was typed, with its folder
    folder: str = ""  # where an earlier `cd` went
    wraps: bool = False  # it runs another program, which is the next call
    stdin: str = ""  # a heredoc, or what `echo` pipes to it
    piped: bool = False  # it reads the output of the call before it


def calls(command: str, outer: Call | None = None, depth: int = 0) -> list[Call]:
    """In the order in which they run: in lists, pipes, loops, functions, substitutions, `bash -c` and wrappers.

    What is only quoted, or in a heredoc that no shell reads, is no call. A redirection that belongs to no program is
    a call whose `program` is empty. A malformed line gives what can be made out.
    """
    found: list[Call] = []
    # By subshell, since a `cd` ends with its own.
    positions: dict[tuple[int, ...], Position] = {(): Position(outer.folder if outer else "")}
    exported = outer.env if outer else ()
    for simple in split(command):
        if len(found) >= MOST_CALLS:
            break
        if simple.piped and found and not simple.stdin:
            simple = simple._replace(stdin=emitted(found[-1]))
        shells = simple.subshells
        position = next(positions[shells[:n]] for n in range(len(shells), -1, -1) if shells[:n] in positions)
        layers = _unwrap(simple, _with_folder_options(simple.words, position), exported, position.folder, outer, depth)
        found += layers
        if layers:
            positions[shells] = position.after(layers[0].program, layers[0].args)
        else:
            positions[shells] = position.assigning(simple.words)
        if layers and layers[0].program == "export":
            exported = (*exported, *layers[0].args)[-32:]
    return found


def program_name(word: str) -> str:
    name = word.rpartition("/")[2].lower().removesuffix(".exe").removesuffix(".phar")
    name = name.removesuffix(".sh") if name.startswith("kafka-") else name
    name = name[:1] + name[1:].partition("@")[0]
    versioned = _VERSIONED.fullmatch(name)
    return versioned[1] if versioned else _SAME_PROGRAM.get(name, name)


def operands(call: Call) -> list[str]:
    """The arguments that are neither options nor known to be an option's value."""
    valued = VALUED_OPTIONS.get(call.program, frozenset())
    return [
        word
        for before, word in zip(("", *call.args), call.args, strict=False)
        if not word.startswith("-") and before not in valued
    ]


def emitted(call: Call) -> str:
    """The text that a call evidently prints."""
    return " ".join(call.args) if call.program in ("echo", "printf") else call.stdin


def _with_folder_options(words: list[str], position: Position) -> list[str]:
    """With the folder itself in place of the variable in `make -C $dir`."""
    return [position.expand(word) if before == "-C" else word for before, word in pairwise(["", *words])]


def _unwrap(
    simple: Simple, words: list[str], env: tuple[str, ...], folder: str, outer: Call | None, depth: int
) -> list[Call]:
    start = next((i for i, word in enumerate(words) if not _ASSIGNMENT.match(word)), None)
    redirects = tuple(simple.redirects)
    if start is None:
        return [Call("", redirects=redirects, folder=folder)] if redirects else []
    env = (*env, *(word for word in words[:start] if "=" in word))[-32:]
    program, args = program_name(words[start]), words[start + 1 :]
    if program in ("docker-compose", "podman-compose"):
        program, args = "docker", ["compose", *args]
    inner = wrapped(program, args) if depth < MOST_NESTING else []
    call = Call(
        program, tuple(args), env, redirects, outer, words[start], folder, bool(inner), simple.stdin, simple.piped
    )
    if len(inner) == 1 and (" " in inner[0] or ";" in inner[0]):
        return [call, *calls(inner[0], call, depth + 1)]
    if inner:
        env = (*env, *(word for word in args[: -len(inner)] if _ASSIGNMENT.match(word)))
        return [call, *_unwrap(simple, inner, env, folder, call, depth + 1)]
    if program in SHELLS and simple.stdin and depth < MOST_NESTING:
        return [call._replace(stdin=""), *calls(simple.stdin, call, depth + 1)]
    return [call]
