"""Awkward text and JSON, and ways to damage a valid document."""

import copy
import json

from hypothesis import strategies as st

SYNTAX = [
    *"\"'`*()[]{}<>^$|\\/%_:;,.?!#@&=+-~ \t\n",
    *["AND", "OR", "NOT", "NEAR(", "text:", "--", "%s", "{0}", "\\1", "(?P<", "[a-", "[z-a]", "{a,b}", "**", "../"],
    *["```", "~~~", "---", "===", "# ", "## ", "- ", "[[", "]]", "<!--", "-->", "<private>", "</private>", "&&", "$("],
]
WORDS = [
    *["never run ", "use ", " instead of ", "git push", "npm install", "pytest", "src/a.py", "Error: ", "From now on "],
    *["yesterday", "last week", "31 February", "in 0000", "in 9999", "2026-13-45", "0001-01-01", " days ago", "when "],
    *["0", "-1", "1e999", "9" * 30, "²", "٣", "ABC-12", "deadbeef", "parseHttpHeader", "global", "password="],
]
UNUSUAL = [*"\0\x1b\x7f\x85\r\x0b\x0c\x1c\xa0\xad\u0301\u200b\u200d\u2028\u202e\ufeff\uffffßİǅﬁ缓存ก😀", "\r\n"]
SURROGATES = ["\ud800", "\udc80", "\udfff"]


def text_of(*fragments, most=12):
    pieces = st.sampled_from([piece for some in fragments for piece in some])
    return st.lists(st.one_of(pieces, pieces, st.text(max_size=4)), max_size=most).map("".join)


TEXT = text_of(SYNTAX, WORDS, UNUSUAL, SURROGATES * 3)
# A service may open what it takes for a path, so these stay inside the test's own folder.
INSIDE = TEXT.map(lambda text: "x" + text.replace("..", "."))


class Verbatim(str):
    """JSON that `json.dumps` would refuse to write."""


_EXTREMES = [
    *[None, True, False, 0, -1, 1.5, 2**31, 2**63, -(2**63) - 1, 10**400, 1e308, 5e-324],
    *[float("nan"), float("inf"), float("-inf"), "", " ", "\0", "\ud800", "x" * 300, "x" * 5000, [], {}, [[]], [None]],
    *[Verbatim("[" * depth + "]" * depth) for depth in (60, 70, 400, 980, 5000)],
    *[Verbatim('{"a":' * depth + "1" + "}" * depth) for depth in (60, 400, 980)],
    *[Verbatim("9" * 5000), Verbatim("1e999")],
]
JUNK = st.sampled_from(_EXTREMES) | st.recursive(
    st.sampled_from(_EXTREMES[:20]) | INSIDE,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(INSIDE, inner, max_size=3),
    max_leaves=4,
)


def as_json(value):
    if isinstance(value, Verbatim):
        return str(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{as_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(as_json, value)) + "]"
    return json.dumps(value)


def _slots(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _slots(value[key])


HARMS = st.lists(
    st.tuples(st.integers(0, 999), st.sampled_from(["replace", "replace", "extend", "extend", "drop"]), JUNK, TEXT),
    min_size=1,
    max_size=3,
)


def damaged(document, harms):
    """A copy in which some values, at any depth, are gone, are junk, or go on with awkward text."""
    document = copy.deepcopy(document)
    for place, how, junk, text in harms:
        if slots := list(_slots(document)):
            parent, key = slots[place % len(slots)]
            if how == "drop":
                del parent[key]
            elif how == "extend" and type(parent[key]) is str:
                parent[key] += text.replace("..", ".")
            else:
                parent[key] = copy.deepcopy(junk)
    return document
