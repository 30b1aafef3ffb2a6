"""Secrets that are known by their place: in a URL, a header, a program's arguments, or a sentence about logging in."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cortexdb.redact import values
from cortexdb.redact.values import Span


class Position(NamedTuple):
    hints: str  # the pattern is compiled and run only if the lowered text holds one of these
    pattern: str  # verbose; its last group that matched, if any, is the value
    accepts: Callable[[str], bool] = bool


_ARGUMENTS = r"(?:[^\n|;&]|\\\n){0,300}?"  # of the same command
_VALUE = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|(?!-)([^\s"'`;|]{1,200}))"""
_USER = r"[\w.@+\\-]{1,80}+"
_LOGIN = r"\b(?:(?:log|sign)(?:ged|ed)?[ -]?in|vpn|rdp|cred(?:ential)?s|user(?:name)?/pass\w{0,4})\b"
_WORD = r"""["'`]?([^\s"'`]{4,80}?)["'`]?(?=[.,;)]?(?:\s|$))"""


def _is_no_word(value: str) -> bool:
    return not values.is_ordinary_word(value)


def _is_no_phrase(value: str) -> bool:
    """Such as "sent with each mail" or "not-for-real-use"."""
    return not any(map(values.is_ordinary_word, re.split("[ -]", value)))


def _is_password(value: str) -> bool:
    return values.looks_like_password(value) and not re.fullmatch(r"[\w.+-]+@[\w-]+\.[\w.-]+|\w+[:=].*", value)


def _is_no_port(value: str) -> bool:
    return (
        not re.fullmatch(r"[\d.:/]+(?:tcp|udp)?|\$.*", value) and _is_no_word(value) and not values.is_location(value)
    )


def _option(programs: str, option: str) -> Position:
    """The value of a short option, which means a password only to these programs."""
    pattern = rf"\b(?:{programs.replace(' ', '[ ]')})[\w-]{{0,8}}+(?=[ ]){_ARGUMENTS}\s{option}{_VALUE}"
    return Position(programs, pattern, _is_no_word)


# The password runs to the last `@` before the host. It may hold a `/`, unless what comes first is a port number.
_URL_PASSWORD = Position("//", r"//[^\s/:\[]{0,256}+:(?!\d+[/?])([^\s/]{1,512}|[^\s@]{1,256})(?=@)")

_POSITIONS = (
    _URL_PASSWORD,
    Position("://", r"https?://([\w-]{16,256}+)(?=@)", values.looks_generated),
    Position("@tcp(|@unix(", r"\w:([^\s:]{1,200}?)@(?:tcp|unix)\("),
    Position("sqlplus|jdbc:oracle", r"(?:sqlplus[ ](?:-\w[ ])?|jdbc:oracle:\w+:)\w{1,40}/([^\s@]{1,80})"),
    Position(":5432:|:*:", r"""[\w*]:(?:5432|\*):[\w*-]{1,80}+:[\w.*-]{1,80}+:([^\s"']+)"""),  # .pgpass
    # Headers
    Position("authorization", r"""(?i)authorization["']?[ \t]{0,8}[:=,][ \t]{0,8}["']?
        (?:basic|bearer|token|bot|api-?key|key)[ ]+([\w.~+/=:|-]{8,})""", _is_no_word),
    Position("authorization", r"""(?i)authorization["']?:[ ]?["']?(?:[a-z-]{2,20}[ ])?   # any other scheme, or none
        ([\w.~+/=:-]{12,})""", values.looks_generated),
    Position("bearer", r"(?i)\bbearer[ ]+([\w.~+/=|-]{8,})", values.looks_generated),
    Position("cookie|curl", r"""(?i)(?:cookie:|--cookie[ ]|[ ]-b[ ])[^\n]{0,200}?
        (?:sess|sid|auth|jwt|login|remember)[\w.-]{0,20}=([^\s;"']{8,})""", values.looks_generated),
    # Programs
    Position("curl|http|xh ", rf"""\b(?:curl\b{_ARGUMENTS}\s(?:-[a-zA-Z]{{0,4}}[uU]|--(?:proxy-)?user)
        |(?:https?|xh)(?=[ ]){_ARGUMENTS}\s(?:-a|--auth))[ =]?["']?[^\s:"']{{0,128}}:([^\s"']+)"""),
    Position("smb|rpcclient", rf"""\s-U[ ]?["']?{_USER}%([^\s"']+)"""),
    Position("lftp", rf"""\s-u[ ]{_USER},([^\s"']+)"""),
    _option("mysql|mariadb|7z|unrar", "-p"),
    _option("sshpass", r"(?<=sshpass[ ])-p[ ]?"),
    _option("docker login|podman login|registry login|az login|oc login|cf login", "-p[ ]"),
    _option("mongo|cqlsh", r"-p[ ](?!\d{1,5}\b)"),
    _option("redis-cli|valkey-cli", "-a[ ]"),
    _option("sqlcmd|bcp|mosquitto|zip|ipmitool", "-P[ ]?"),
    _option("ldap|add-generic-password", "-w[ ]"),
    _option("openssl enc|openssl aes", "-k[ ]"),
    _option("ssh-keygen", "-[NP][ ]"),
    Position("pass:", r"""[ ]-pass\w{0,4}[ ]["']?pass:([^\s"']+)"""),
    Position("htpasswd", rf"htpasswd[ ]-\w{{0,4}}b{_ARGUMENTS}[ ]{_VALUE}(?=[ ]*(?:$|[\n|;&>]))"),
    Position("rabbitmqctl", rf"(?:add_user|change_password)[ ]{_USER}[ ]{_VALUE}"),
    Position("net user", rf"\bnet[ ]user[ ]{_USER}[ ](?![/*]){_VALUE}", _is_password),
    Position("mc alias", rf"\bmc[ ]alias[ ]set(?:[ ]\S{{1,200}}+){{3}}[ ]{_VALUE}"),
    Position(" -p", rf"""\b(?:mysql|mariadb){_ARGUMENTS}[ ]-p[ ][a-z_]+\b      # there it is the database
        | [ ](?:-[uU]|--user(?:name)?)[ =]{_USER}[ ]-[pP][ ]{_VALUE}""", _is_no_port),
    Position("stdin|sudo -s|chpasswd|--with-token|secret|vercel env", rf"""\b(?:echo|printf)[ ](?:-n[ ]|["']%s["'][ ])?
        {_VALUE}[ ]?\|{_ARGUMENTS}
        (?:-stdin|sudo[ ]-S|chpasswd|--with-token|secrets?[ ](?:set|create|put)|env[ ]add)"""),
    Position("identified|-asplaintext", rf"""(?i)(?:(?:['%`][ ]|\buser[ ]\S{{1,80}}[ ]|(?=(?-i:IDENT)))identified[ ]
        (?:with[ ]\w{{1,40}}[ ])?by[ ]|ConvertTo-SecureString[ ](?:-String[ ])?){_VALUE}"""),
    Position("login", rf"\blogin[ ]{_USER}\s{{1,20}}password[ ](\S+)", _is_no_word),  # .netrc
    Position("auth ", rf"\bAUTH[ ](?:{_USER}[ ])??(\S+)(?=[ ]*(?:$|\n))", _is_password),  # Redis
    Position(" code", rf"(?i)\b(?:backup|recovery)[ ]codes?(?::|[ ]is)?[ ]{_WORD}", values.looks_generated),
    # A passphrase, or an app password in four groups
    Position("passw|passphrase", r"""(?i:password|passphrase)[^\n.]{0,40}?(?:[ ]is|'s|:)[ ]["'`]?
        ([a-z]{3,12}(?:-[a-z]{3,12}){3,7}|[a-z]{4}(?:[ ][a-z]{4}){3})(?![\w/-]|\.\w)""", _is_no_phrase),
    # A user and a password, side by side
    Position(" / ", rf"""(?i)\b(?:admin|root|account:[ ]{_USER})[ ]/[ ]{_WORD}""", values.looks_like_strong_password),
    Position("pass ", rf"(?i)\buser(?:name)?:?[ ]{_USER},?[ ]pass[ ]{_WORD}", _is_password),
    Position("auth|login|credential|connect", r"""(?i)(?:auth|login|credentials?|connect)\w{0,12}[ ]?=?[ ]?\(
        (?:["'][^"'\n]{1,80}["'],[ ]?){1,3}["']([^"'\n]{4,80})["']""", _is_password),
    Position("log|sign|cred|/pass|vpn|rdp", rf"""(?i){_LOGIN}[^\n]{{0,60}}?[ ]["'`]?{_USER}["'`]?
        [ ](?:/|with|using)[ ]{_WORD}""", _is_password),
    Position("log|sign|cred|/pass", rf"""(?i){_LOGIN}(?:[ ][\w-]{{1,20}}){{0,4}}?
        (?::|[ ](?:is|are|as|with))[ ]["'`]?(?=[a-z]){_USER}[:/](?!\S*/){_WORD}""", _is_password),
)  # fmt: skip
_HINTS = [position.hints.split("|") for position in _POSITIONS]
_ANY_HINT = re.compile("|".join(re.escape(hint) for hints in _HINTS for hint in hints))


def spans(text: str) -> Iterator[Span]:
    lowered = text.lower()
    if not _ANY_HINT.search(lowered):
        return
    for position, hints in zip(_POSITIONS, _HINTS, strict=True):
        if any(hint in lowered for hint in hints):
            yield from _found(position, text)


def url_passwords(text: str) -> Iterator[Span]:
    return _found(_URL_PASSWORD, text) if "//" in text else iter(())


def _found(position: Position, text: str) -> Iterator[Span]:
    for match in re.finditer(position.pattern, text, re.VERBOSE):
        if (group := match.lastindex) and not values.is_stand_in(match[group]) and position.accepts(match[group]):
            yield match.span(group)
