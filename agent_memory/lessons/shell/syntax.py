"""A command line cut into simple commands. Quoted text, comments and heredoc bodies are data, not commands."""

import re
from dataclasses import dataclass, field

from agent_memory.text.patterns import regex

MOST_CALLS = 400
MOST_NESTING = 6

_TOKEN = regex(
    r"""(?P<space>(?:[^\S\n]|\\\n)+)
    |(?P<heredoc><<-?[ \t]*\\?['"]?(?P<end>[\w.-]+)['"]?)
    |(?P<open>[$<>]?\()
    |(?P<redirect>[\d&]?>>?[&|]?|<<<|<)
    |(?P<operator>&&|\|[|&]|[;|&\n)`])
    |'(?P<single>[^']*)'?
    |"(?P<double>(?:[^"\\]++|\\.?)*+)"?
    |\\(?P<escaped>.?)
    |(?P<plain>[^\s'"\\;|&()<>`$]+|\$)""",
    re.VERBOSE | re.DOTALL,
)
_SUBSTITUTION = regex(r"(?<!\\)\$\(([^()]*)\)")


@dataclass
class Simple:
    subshells: tuple[int, ...]  # those that it runs in, each known by where it opens
    words: list[str] = field(default_factory=list)
    redirects: list[str] = field(default_factory=list)
    stdin: str = ""
    piped: bool = False


def split(command: str, subshells: tuple[int, ...] = ()) -> list[Simple]:
    done: list[Simple] = []
    current = Simple(subshells)
    suspended: list[Simple] = []
    heredocs: list[tuple[str, Simple]] = []
    pieces: list[str] = []
    redirect = ""
    position = 0
    command += "\n"
    while len(done) < MOST_CALLS and (token := _TOKEN.match(command, position)):
        position = token.end()
        kind = token.lastgroup or ""
        if kind == "plain" and not pieces and token[0][0] == "#":
            position = command.index("\n", position)
            continue
        if kind in ("plain", "single", "double", "escaped"):
            pieces.append(token[kind])
            if kind == "double" and "$(" in token[kind] and "<<" not in token[kind]:
                for inner in _SUBSTITUTION.findall(token[kind])[:8]:
                    done += split(inner, (*current.subshells, position))
            continue
        if pieces:
            word = "".join(pieces)
            if not redirect:
                current.words.append(word)
            elif redirect == "<<<":
                current.stdin = word
            elif ">" in redirect and not redirect.endswith("&"):
                current.redirects.append(word)
            pieces, redirect = [], ""
        if kind == "redirect":
            redirect = token[0]
        elif kind == "heredoc":
            heredocs.append((token["end"], current))
        elif kind == "open":
            suspended.append(current)
            current = Simple((*current.subshells, position)[:MOST_NESTING])
        elif kind == "operator":
            if is_whole := bool(current.words or current.redirects):
                done.append(current)
            if token[0] == ")" and suspended:
                current = suspended.pop()
            elif is_whole or token[0] != "\n":  # a pipe at the end of a line goes on in the next
                current = Simple(current.subshells, piped=token[0] in ("|", "|&"))
            if token[0] == "\n":
                for end, reader in heredocs:
                    reader.stdin, position = _heredoc_body(command, position, end)
                heredocs = []
    if pieces:  # a quote was left open
        current.words.append("".join(pieces).rstrip())
    return [*done, *(simple for simple in (*suspended, current) if simple.words)]


def _heredoc_body(command: str, start: int, end: str) -> tuple[str, int]:
    position = start
    while (newline := command.find("\n", position)) >= 0:
        if command[position:newline].strip() == end:
            return command[start:position], newline + 1
        position = newline + 1
    return command[start:], len(command)
