"""The one place where text is made fit to store: unencodable characters cleaned, secrets removed.

Secrets are known by their shape or by the name in front of them, never by entropy, so hashes and UUIDs survive.
Every pattern runs in linear time, and scrubbing twice changes nothing more.
"""

import re
from collections.abc import Callable
from typing import Any

REDACTED = "[REDACTED]"

_SURROGATE = re.compile("[\ud800-\udfff]")

_PRIVATE = re.compile(r"(?<!`)<private>.*?(?:</private>|\Z)", re.DOTALL | re.IGNORECASE)  # unless it is quoted as code

_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----BEGIN ).)*?-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"|(?:(?:\s|\\[nr])*+[A-Za-z0-9+/=]{16,}+)*+)",  # a key that was cut short
    re.DOTALL,
)

_TOKEN_HINTS = """akia asia ghp_ gho_ ghu_ ghs_ ghr_ _pat_ glp glrt- gldt- sk- k_live_ k_test_ whsec_ xox xapp-
    slack.com aiza ya29. gocspx- npm_ hf_ gsk_ r8_ shpat_ dop_v1_ xai- pplx- pypi- sg. age-secret eyj"""
_TOKEN = re.compile(
    r"""(?:(?<![A-Za-z0-9])|(?<=\\[nt]))(?:
        (?:AKIA|ASIA)[A-Z0-9]{16}\b                             # AWS
      | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,}         # GitHub
      | gl(?:pat|ptt|rt|dt)-[\w-]{20,}                          # GitLab
      | sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,}             # Anthropic, OpenAI and their like
      | sk-[A-Za-z0-9]{20,}
      | [sr]k_(?:live|test)_[A-Za-z0-9]{16,} | whsec_[A-Za-z0-9+/=]{24,}   # Stripe
      | (?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}                  # Slack
      | (?<=hooks\.slack\.com/services/)[A-Za-z0-9/]{20,}
      | AIza[\w-]{30,} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{20,}   # Google
      | (?:npm|hf|gsk|r8|shpat|dop_v1)_[A-Za-z0-9]{30,}
      | (?:xai|pplx)-[A-Za-z0-9]{40,} | pypi-AgE[\w-]{30,} | dckr_pat_[\w-]{20,}
      | SG\.[\w-]{16,64}\.[\w-]{16,}                            # SendGrid
      | AGE-SECRET-KEY-1[A-Z0-9]{50,}
      | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+             # JSON Web Token
    )""",
    re.VERBOSE | re.ASCII,
)

# The password runs to the last `@` before the host. It may hold a `/`, unless what comes first is a port number.
_URL_PASSWORD = re.compile(r"(://[^\s/:@\[]{0,256}+:)(?!\d+[/?#])((?:[^\s/]{1,512}|[^\s@]{1,256})(?=@))")
_HEADER = re.compile(
    r"""(authorization["']?[ \t]{0,8}[:=][ \t]{0,8}["']?(?:basic|bearer|token)[ ]+|\bbearer[ ]+(?=[a-z._-]{0,40}\d))"""
    r"([\w.~+/=-]{8,})",
    re.IGNORECASE,
)
_CURL_USER = re.compile(r"""(\bcurl\b[^\n]{0,200}?\s(?:-u|--user)[ =]?["']?[^\s:"']{1,128}:)([^\s"']+)""")

_PASSWORD_NAME = r"pass(?:word|wd|phrase)|(?<=[_-])(?:pass|pwd)"
_KEY_NAME = r"secret|token|credentials?|(?:api|access|private|secret|account|auth|signing|encryption)[_-]?key(?:_base)?"
_SECRET_NAME = re.compile(rf"(?:{_PASSWORD_NAME}|{_KEY_NAME})$", re.IGNORECASE)
_VALUE = r"""(?P<value>"(?:[^"\\\n]|\\.){1,1024}+"|'[^'\n]{1,1024}+'|\\"[^"\\\n]{1,1024}+\\"|["']?[^\s"'`]++)"""
_ASSIGNMENT = re.compile(
    rf"""(?:(?P<password>{_PASSWORD_NAME})|{_KEY_NAME})(?:\\?["'])?"""
    rf"(?P<sign>[ \t]{{0,8}}(?:=>|:=|=(?!=)|:(?!:))[ \t]{{0,8}}|(?(password)[ ]is[ ]|(?!))){_VALUE}",
    re.IGNORECASE,
)
_FLAG = re.compile(rf"--(?:[a-z]{{1,20}}-)?(?:(?P<password>password)|token|secret|api-key)(?P<sign>[ ]){_VALUE}")
_NOT_A_SECRET = re.compile(
    r"\[REDACTED\].*|\$\{?[A-Z_]+\}?\W?|\$\(.*|\$?\{\{.*|<[\w -]+>\W?|\*+|\.\.\.|(?i:none|null|true|false)\W?"
    r"|[A-Za-z_][A-Za-z_.]*(?:[(\[]|\(\))\W?"  # a call or a look-up, in code
)


def clean(text: str) -> str:
    """`text` without NUL, and with U+FFFD for each lone surrogate."""
    text = text.replace("\0", "")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def scrub(text: str) -> str:
    """`text`, cleaned, without what is marked `<private>`, and with `[REDACTED]` for each secret that is recognised."""
    text = clean(text)
    lowered = text.lower()
    for hints, pattern, replacement in _RULES:
        for hint in hints:
            if hint in lowered:
                text = pattern.sub(replacement, text)
                break
    return text


def is_harmless(text: str) -> bool:
    return scrub(text) == text


def scrub_all(value: Any) -> Any:
    """A JSON value with all its text scrubbed. Text under a key such as `db_password` or `apiKey` goes whole."""
    if isinstance(value, dict):
        return {
            scrub(key): REDACTED if isinstance(item, str) and item and _SECRET_NAME.search(key) else scrub_all(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [scrub_all(item) for item in value]
    return scrub(value) if isinstance(value, str) else value


def _hide_second_group(match: re.Match[str]) -> str:
    return match[0] if _NOT_A_SECRET.fullmatch(match[2]) else match[1] + REDACTED


def _hide_value(match: re.Match[str]) -> str:
    value = match["value"]
    quote = next((mark for mark in ('"', "'", '\\"') if value.startswith(mark) and value.endswith(mark)), "")
    if _NOT_A_SECRET.fullmatch(value.removeprefix(quote).removesuffix(quote)):
        return match[0]
    if not quote and match["sign"] != "=" and _reads_as_prose(match):
        return match[0]
    return f"{match[0].removesuffix(value)}{quote}{REDACTED}{quote}"


def _reads_as_prose(match: re.Match[str]) -> bool:
    """Tell `token: expired after an hour` from `token: a81bc0ffee`, and `password: reset it` from `password: horse`."""
    word = match["value"].rstrip(".,;:)!?")
    plain = word.replace("-", "").replace("_", "").replace(".", "").isalpha() or not word
    if not match["password"]:
        return len(word) < 8 or (plain and len(word) < 32)
    ends_line = match.string[match.end() : match.end() + 1] in ("", "\n", "\r")
    return plain and not (ends_line and match["sign"].strip() not in ("", "is"))


# A pattern runs only on text that holds one of its hints, since looking for those is many times quicker.
_RULES: tuple[tuple[list[str], re.Pattern[str], str | Callable[[re.Match[str]], str]], ...] = (
    (["<private>"], _PRIVATE, ""),
    (["private key"], _PRIVATE_KEY, REDACTED),
    (_TOKEN_HINTS.split(), _TOKEN, REDACTED),
    (["://"], _URL_PASSWORD, _hide_second_group),
    (["authorization", "bearer"], _HEADER, _hide_second_group),
    (["curl"], _CURL_USER, _hide_second_group),
    (["pass", "pwd", "secret", "token", "key", "credential"], _ASSIGNMENT, _hide_value),
    (["--"], _FLAG, _hide_value),
)
