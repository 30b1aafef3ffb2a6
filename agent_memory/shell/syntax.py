"""A command line cut into simple commands, by tree-sitter-bash. Quoted text, comments and heredocs are only data."""

import time
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from agent_memory.text.patterns import regex

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MOST_CALLS = 400
MOST_NESTING = 6

_MOST_CPU_SECONDS = 0.25
_MOST_PIPES = 500
_CHUNK_BYTES = 256

_COMMANDS = ("command", "declaration_command", "unset_command")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_WRITING_OPERATORS = (">", ">>", ">|", "&>", "&>>")
_ESCAPE = regex(r"(?s)\\(.)")
_ESCAPE_IN_QUOTES = regex(r'\\([$`"\\])')


class Simple(NamedTuple):
    """A simple command. Its words have lost their quotes, and a substitution in one reads `$()`."""

    subshells: tuple[int, ...]  # those that it runs in, each known by where it opens
    words: list[str]
    redirects: list[str]  # the files that its output goes to
    stdin: str = ""
    piped: bool = False


class _Visit(NamedTuple):
    """A node of the syntax tree, with what the nodes around it hand down."""

    node: "Node"
    subshells: tuple[int, ...] = ()
    piped: bool = False
    redirects: tuple["Node", ...] = ()


def split(command: str) -> list[Simple]:
    """In the order in which they run. A function's commands are given where it is defined."""
    source = command.encode(errors="replace")
    found: list[Simple] = []
    # A stack, since a line can nest deeper than Python can recurse.
    pending: list[_Visit | Simple] = [_Visit(_parse(source))]
    while pending and len(found) < MOST_CALLS:
        item = pending.pop()
        if isinstance(item, Simple):
            found.append(item)
        else:
            pending += reversed(_parts(item, source))
    return found


@cache
def _bash() -> "Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def _parse(source: bytes) -> "Node":
    """The parser takes quadratic time on some malformed lines, so the input ends where its time runs out."""
    from tree_sitter import Parser

    # An unfinished pipeline takes quadratic memory too. `&` parts commands as `|` does, and costs nothing.
    *stages, rest = source.split(b"|", _MOST_PIPES)
    text = b"|".join([*stages, rest.replace(b"|", b"&")]) + b"\n"
    deadline = time.thread_time() + _MOST_CPU_SECONDS

    def read(offset: int, _point: object) -> bytes:
        return text[offset : offset + _CHUNK_BYTES] if time.thread_time() < deadline else b""

    return Parser(_bash()).parse(read).root_node


def _parts(visit: _Visit, source: bytes) -> list[_Visit | Simple]:
    """What a node runs: simple commands, and nodes that may hold more."""
    node, children = visit.node, visit.node.named_children
    subshells = visit.subshells
    if node.type == "subshell" or node.type in _SUBSTITUTIONS:
        subshells = (*subshells, node.start_byte)[:MOST_NESTING]
    inner = [_Visit(child, subshells) for child in children if child.named_child_count]

    if node.type in _COMMANDS:
        redirects = (*(child for child in children if child.type in _REDIRECTS), *visit.redirects)
        words = [child for child in node.children if child.type not in (*_REDIRECTS, "subshell")]
        substitutions = [part for each in inner for part in _within_word(each)]
        return [*substitutions, _simple(visit._replace(redirects=redirects), words, source)]
    if node.type == "variable_assignment":
        return [*inner, _simple(visit, [node], source)]
    if node.type == "for_statement":  # its head reads as the command `for NAME in WORDS`
        head = [child for child in node.children if child.type not in (";", "do_group", "comment")]
        return [_simple(_Visit(node, subshells), head, source), *inner]
    if node.type == "redirected_statement":
        redirects = (*(child for child in children if child.type in _REDIRECTS), *visit.redirects)
        if body := node.child_by_field_name("body"):
            return [visit._replace(node=body, redirects=redirects), *(each for each in inner if each.node != body)]
        return [*inner, _simple(visit._replace(redirects=redirects), [], source)]
    if node.type in ("pipeline", "list", "negated_command", "subshell", "compound_statement") and inner:
        if node.type == "pipeline":
            inner = [each._replace(piped=each.node.start_byte > node.start_byte) for each in inner]
        inner[0] = inner[0]._replace(piped=inner[0].piped or visit.piped)
        # The grammar hangs the redirection of `a && b > file` on the whole list.
        inner[-1] = inner[-1]._replace(redirects=visit.redirects)
    elif visit.redirects:  # of a loop or a condition
        return [*inner, _simple(visit, [], source)]
    return [*inner]


def _within_word(visit: _Visit) -> list[_Visit]:
    """An assignment before a program's name is no command of its own, but its value may hold one."""
    if visit.node.type != "variable_assignment":
        return [visit]
    return [visit._replace(node=child) for child in visit.node.named_children]


def _simple(visit: _Visit, words: list["Node"], source: bytes) -> Simple:
    simple = Simple(visit.subshells, [], [], piped=visit.piped)
    redirects = list(visit.redirects)
    for redirect in redirects:
        # The grammar takes the arguments that follow a redirection for a part of it.
        if redirect.type == "file_redirect":
            targets = redirect.children_by_field_name("destination")
            words = [*words, *targets[1:]]
            if targets and any(child.type in _WRITING_OPERATORS for child in redirect.children):
                simple.redirects.append(_word(targets[0], source))
        elif redirect.type == "heredoc_redirect":
            words = [*words, *redirect.children_by_field_name("argument")]
            redirects += redirect.children_by_field_name("redirect")
            body = (_text(part, source) for part in redirect.children if part.type == "heredoc_body")
            simple = simple._replace(stdin="".join(body))
        elif redirect.named_children:
            simple = simple._replace(stdin=_word(redirect.named_children[-1], source))
    end = -1
    for node in words:
        if node.start_byte == end:  # the grammar cuts some words in two, such as `a"b"\c`
            simple.words[-1] += _word(node, source)
        elif node.type != "comment":
            simple.words.append(_word(node, source))
        end = node.end_byte
    return simple


def _word(node: "Node", source: bytes) -> str:
    if node.type in _SUBSTITUTIONS:
        is_pwd = node.end_byte - node.start_byte < 8 and _text(node, source).strip("$()` ") == "pwd"
        return "${PWD}" if is_pwd else "$()"
    if node.type in ("command_name", "concatenation", "variable_assignment"):
        return "".join(_word(child, source) for child in node.children)
    if node.type == "string":
        return _double_quoted(node, source)
    text = _text(node, source)
    if node.type == "raw_string":
        return text[1:-1]
    if node.type == "ansi_c_string":
        return text[2:-1].replace("\\n", "\n").replace("\\t", "\t")
    return _ESCAPE.sub(r"\1", text)


def _double_quoted(node: "Node", source: bytes) -> str:
    pieces, position = [], node.start_byte + 1
    for child in node.named_children:
        if child.type in _SUBSTITUTIONS:
            written = source[child.start_byte : child.end_byte]
            start = child.end_byte - len(written.lstrip())  # the node takes in the spaces before it
            pieces += [source[position:start].decode(errors="replace"), _word(child, source)]
            position = child.end_byte
    pieces.append(source[position : node.end_byte].decode(errors="replace").removesuffix('"'))
    return _ESCAPE_IN_QUOTES.sub(r"\1", "".join(pieces).replace("\\\n", ""))


def _text(node: "Node", source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode(errors="replace")
