"""Secrets that are known only by looking random. Such a value is one, unless it is plainly a hash, a UUID or an id.

That shows in its form (a UUID, `sha512-…`, `req_…`), in its place (a path, a URL), or in the words around it.
"""

import re
from collections.abc import Iterator

from cortexdb.redact import names, values
from cortexdb.redact.values import Span

_SHORTEST = 16
_SHORTEST_MIXED = 12  # with digits and both cases
_CONTEXT = 120  # characters to each side

# A word is printable ASCII between quotes, commas and backticks. A run is the part of one that base64 could fill.
_IN_WORD = r"[!#-&(-+\--_a-~]"
_WORD = re.compile(rf"(?:(?!\\[nrt]){_IN_WORD}){{{_SHORTEST_MIXED},}}+")
_UNESCAPED_WORD = re.compile(rf"{_IN_WORD}{{{_SHORTEST_MIXED},}}+")  # the same, and quicker, where no backslash is
_RUN = re.compile(rf"(?:[\w+/~-]|\.{{1,3}}(?=[\w+/~-])){{{_SHORTEST_MIXED},}}+(?:==?(?![\w$]))?")
_ALPHANUMERIC = re.compile("[A-Za-z0-9]+")
_COULD_BE_RANDOM = re.compile(rf"\d|[a-z][A-Z]|[A-Za-z]{{{_SHORTEST}}}")

_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_UUID4_WITHOUT_HYPHENS = r"[0-9a-f]{12}4[0-9a-f]{3}[89ab][0-9a-f]{15}"
_HEX = r"(?:0x)?(?:[0-9a-f]+|[0-9A-F]+)|0x[0-9a-fA-F]{40}"
_COMMIT_LENGTH = 40
_SHORTEST_HEX_KEY = 32  # shorter ones are ids and abbreviated hashes

_IDENTIFIER = r"""(?x)
      (?:sha\d{1,3}|md5|blake\w{0,4})[-_=].*                             # a lock file's integrity value
    | (?: (?:srv|mcp)?toolu|call|fc|rs|req|msg|resp|chatcmpl|run|thread|asst|file|batch|org|proj|user|ses|conv|agent
        | session|task|job|wf|trace|span|id|cus|acct|prod|price|plan|sub|si|pi|pm|ch|in|evt|txn|dpl|prj|team|chunk|index
        | tmp|pytest|GHSA|PR|PRR[A-Z]?|I|IC|R ) [-_](?!.{0,80}secret)[\w-]+
    | 0[0-9A-HJKMNP-TV-Z]{25} | c[lm][a-z0-9]{23}                        # ULID, CUID
    | Qm[A-Za-z0-9]{44} | baf[a-z2-7]{50,}                               # IPFS
    | AAAA(?:B3Nza|C3Nza|E2Vj).* | age1[a-z0-9]{58}                      # a public key
    | _Z[A-Z0-9]\w+                                                      # a mangled C++ name
    | [-.\dACHLMQSTVZaechlmqstvz]+                                       # a number, or an SVG path"""
_PATH = r"""(?x) (?:^|/)(?:[A-Z.]?[a-z][a-z_.-]{2,40}+\d{0,2}|\.{1,2}|~)/ | /[a-z][a-z_.-]{3,80}+$
    | \.[a-z]{1,5}\d?$ | \.(?:com|net|org|io|dev|app)\b"""
_BEFORE_DIGEST = r"(?i)(?:\bh1:|\bsha\d{0,3}[:=]|\bmd5[:=]|;base64,|\\)$"
_LISTED_FILE = r"[ ][ *]\S|[ ]\S+\.\w"  # as sha256sum prints it
_HASHING = r"""(?ix) sha-?\d | md5 | hash | digest | (?:check|sha)sum | etag | fingerprint | integrity | uuid
    | trace[p_ ] | \b(?:sha|commit|docker|container|image|layer|transaction|artifact|tarball)s?\b | ハッシュ | 哈希"""
_GIVEN_AS_CREDENTIAL = r"""(?i)(?<![a-z])(?:key|login|auth(?=[=:])|licen[cs]e|pat|pw|api)(?: is)?[ =:"'`]{1,4}$"""
_SOMEONES_KEY = r"(?i)\b(?!(?:the|an?|with|for|by|of|duplicate|missing|unknown|redis|map) )[a-z]+ key(?: is|:)? $"
_NAMED_THING = r"""(?ix) \b(?: account|zone|tenant|subscription|workspace|project|database
    |(?:spread)?sheet|doc(?:ument)?|page|board|channel|playlist|video|distribution|deployment|dashboard|customer|order
    |invoice|record|trace|event )[ ]`?$"""
# In "the token bug was fixed in …" or "password reset fails for user …", the value is not the credential.
_BEFORE_REFERENCE = r"""(?ix) \b(?: in|at|since|after|before|until|from|of|for|on|see
    |user|tenant|customer|account|org|order|project|workspace|device )[ ]`?$"""
_CALLED_SECRET = r"""(?i)["'`]? (?:is|as|for) (?:my|our|the|your) (?:[\w-]+ ){0,3}?(?:key|token|secret|password)\b"""

_URL = r"[a-z]://"
_SECRET_URL = r"(?i)hooks?\b|token|secret|/keys?/|/bot\d|invite|reset|/v\d/$"
_PUBLIC_PARAMETER = r"(?i)[?&#](?:v|q|t|s|si|list|page|after|before|state|\w*clid|utm_\w+|tab|heading|diff)=$"


def spans(text: str) -> Iterator[Span]:
    for word in (_WORD if "\\" in text else _UNESCAPED_WORD).finditer(text):
        if _is_generated_password(word[0]):
            yield word.span()
            continue
        if not _COULD_BE_RANDOM.search(word[0]) and "://" not in word[0]:
            continue
        url = re.search(_URL, word[0])
        for run in _RUN.finditer(text, *word.span()):
            if url and run.end() > word.start() + url.end():
                yield from _in_url(text, word.start(), run)
            elif _is_secret(text, run):
                yield run.span()


def _is_generated_password(word: str) -> bool:
    """A password manager's, whose symbols would otherwise cut it into pieces too short to judge."""
    if (
        len(word) > 100
        or not re.search(r"[A-Za-z0-9][!#$%&*@^]+[A-Za-z0-9]|^[!%&^]|[#$%&@^]$", word)
        or values.REDACTED in word
    ):
        return False
    if re.search(r"[/\\=|]|\[\w-\w|%\w\w?\W?%\w|%[0-9A-F]{2}.*%[0-9A-F]{2}|@[a-z0-9.-]+$|[a-z]{8}|[0-9a-f]{7}", word):
        return False  # a path, an assignment, a regular expression, a format, a URL, an address or a version
    return word not in (word.lower(), word.upper()) and values.looks_random(word)


def _in_url(text: str, url_start: int, run: re.Match[str]) -> Iterator[Span]:
    """A URL's path names things, unless the URL is itself a credential, as a webhook's is."""
    before = text[max(url_start, run.start() - 300) : run.start()]
    if before.endswith("="):
        if not re.search(_PUBLIC_PARAMETER, before) and _is_secret(text, run):
            yield run.span()
        return
    for segment in re.compile(rf"[\w-]{{{_SHORTEST},}}").finditer(text, *run.span()):
        before = text[max(url_start, segment.start() - 300) : segment.start()]
        is_hex = re.fullmatch(_HEX, segment[0]) and not segment[0].isdigit()
        is_random = is_hex or (values.looks_random(segment[0]) and not re.fullmatch(_UUID, segment[0]))
        if is_random and re.search(_SECRET_URL, before) and not re.search(r"/(?:commit|blob|tree)/$", before):
            yield segment.span()


def _is_secret(text: str, run: re.Match[str]) -> bool:
    value = run[0]
    if not _COULD_BE_RANDOM.search(value) or _has_public_form(value):
        return False
    before = text[max(0, run.start() - _CONTEXT) : run.start()]
    after = text[run.end() : run.end() + _CONTEXT].partition("\n")[0]
    if re.match(_CALLED_SECRET, after) and values.looks_generated(value):
        return True
    if re.fullmatch(_UUID, value):
        mention = _subject(before)
        return mention == "credential" or (mention is None and re.search(_SOMEONES_KEY, before) is not None)
    return _is_random_secret(value, before, after)


def _has_public_form(value: str) -> bool:
    return bool(re.search(_PATH, value) or re.fullmatch(_IDENTIFIER, value) or _is_alphabet(value))


def _is_random_secret(value: str, before: str, after: str) -> bool:
    """It is a long hexadecimal number that is no hash, or other random text that is no digest or id."""
    parts = _ALPHANUMERIC.findall(re.sub(_UUID, "-", value))
    hexadecimal = {part for part in parts if len(part) >= 4 and re.fullmatch(_HEX, part)}
    digits = max(hexadecimal, key=len, default="").removeprefix("0x")
    if len(digits) >= _SHORTEST_HEX_KEY and not digits.isdigit():
        prefix = value.partition(digits)[0]
        return not _is_hash(digits, before + prefix, after)
    is_random = _is_random(value, [part for part in parts if part not in hexadecimal])
    return is_random and not re.search(_BEFORE_DIGEST, before) and not _is_called_identifier(before)


def _is_random(value: str, parts: list[str]) -> bool:
    """Names join words and short ids with `-`, `_` or `.`, so one long part must be random, or all of them together."""
    if any(_is_long_enough(part) and values.looks_random(part) for part in parts):
        return True
    has_words = any(re.fullmatch("[A-Z]?[a-z]{4,}", part) for part in parts)
    joined = "-".join(parts)
    is_varied = _is_mixed(value) or all(len(part) >= 4 and not part.isalpha() for part in parts)
    return len(joined) >= _SHORTEST and not has_words and is_varied and values.looks_random(joined)


def _is_long_enough(part: str) -> bool:
    return len(part) >= (_SHORTEST_MIXED if _is_mixed(part) else _SHORTEST)


def _is_mixed(value: str) -> bool:
    return all(re.search(characters, value) for characters in ("[a-z]", "[A-Z]", r"\d"))


def _is_alphabet(value: str) -> bool:
    return "ghijklmnop" in value.lower() or len(set(value)) <= 4


def _is_hash(digits: str, before: str, after: str) -> bool:
    """Keys and digests are both written in hexadecimal, so the context decides. Forty digits are usually a commit's."""
    if variable := re.search(r"""\b([A-Z][A-Z0-9_]+)=["']?$""", before):
        return names.is_plainly_public(variable[1]) or names.mentions_identifier(variable[1])
    is_commit_or_uuid = len(digits) == _COMMIT_LENGTH or re.fullmatch(_UUID4_WITHOUT_HYPHENS, digits) is not None
    mention = _subject(before) if is_commit_or_uuid else names.last_mention(_lead_in(before))
    if mention == "credential" or (re.search(_GIVEN_AS_CREDENTIAL, before) and mention is None):
        return False
    if _is_called_identifier(before) or re.match(_LISTED_FILE, after) or re.search(_HASHING, f"{before} {after}"):
        return True
    has_vendors_prefix = re.search(r"\b[a-z]{2,8}_$", before)
    return is_commit_or_uuid and not has_vendors_prefix


def _subject(before: str) -> str | None:
    """Whether the words in front of a UUID or a commit's id speak of a credential or an identifier."""
    return "identifier" if re.search(_BEFORE_REFERENCE, before[-20:]) else names.last_mention(_lead_in(before))


def _lead_in(before: str) -> str:
    """The value's own line, or the one above if that introduces it with a colon."""
    above, _, line = before.rpartition("\n")
    return above.rstrip().rpartition("\n")[2] if not line.strip() and above.rstrip().endswith(":") else line


def _is_called_identifier(before: str) -> bool:
    """Whether the word in front calls it one, as in `"requestId": "…"` or "the session id is …"."""
    if re.search(_NAMED_THING, before[-20:]):  # as in "the zone …"
        return not re.search(r"(?i)pass|pw|secret|token|key|cred|auth|log ?in", _lead_in(before))
    name = re.search(r"(?a)([\w-]+)(?:[ ](?:is|was))?[^\w,]{1,6}$", before[-60:])
    return name is not None and (names.is_identifier(name[1]) or names.is_plainly_public(name[1]))
