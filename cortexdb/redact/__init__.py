"""The one place where text is made fit to store: unencodable characters cleaned, secrets removed.

Secrets are known by their shape or by the name in front of them, never by entropy, so hashes and UUIDs survive.
Every pattern runs in linear time, and scrubbing twice changes nothing more.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from cortexdb.redact import named_secrets, private
from cortexdb.redact.named_secrets import Kind, looks_generated

REDACTED = "[REDACTED]"

_SURROGATE = re.compile("[\ud800-\udfff]")

_PRIVATE_KEY = (
    r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----BEGIN ).)*?-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"|(?:(?:\s|\\[nr])*+[A-Za-z0-9+/=]{16,}+)*+)"  # a key that was cut short
)

_TOKEN_HINTS = """akia asia ghp_ gho_ ghu_ ghs_ ghr_ _pat_ glp glrt- gldt- sk- k_live_ k_test_ whsec_ xox xapp-
    slack.com aiza ya29. gocspx- npm_ hf_ gsk_ r8_ shpat_ dop_v1_ xai- pplx- pypi- sg. age-secret eyj atlas_invite_"""
_TOKEN = r"""(?ax)(?:(?<![A-Za-z0-9])|(?<=\\[nt]))(?:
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
      | atlas_invite_[\w-]{16,}+(?:\r?\n[ >]{0,8}[\w-]{41,}+)*+  # an invite to a team, which mail may have wrapped
      | AGE-SECRET-KEY-1[A-Z0-9]{50,}
      | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+             # JSON Web Token
    )"""

# The password runs to the last `@` before the host. It may hold a `/`, unless what comes first is a port number.
_URL_PASSWORD = r"(://[^\s/:\[]{0,256}+:)(?!\d+[/?])((?:[^\s/]{1,512}|[^\s@]{1,256})(?=@))"
_HEADER = (
    r"""(?i)(authorization["']?[ \t]{0,8}[:=][ \t]{0,8}["']?(?:basic|bearer|token)[ ]+"""
    r"|\bbearer[ ]+(?=[a-z._-]{0,40}\d))([\w.~+/=-]{8,})"
)
_CURL_USER = r"""(\bcurl\b[^\n|;&]{0,200}?\s(?:-u|--user)[ =]?["']?[^\s:"']{1,128}:)([^\s"']+)"""
_ARGUMENT = r"""(?x)
        ((?: \bmysql\w{0,5}\b[^\n|;&]{0,200}?[ ]-p | \bsshpass[ ]-p[ ]?
           | \bdocker[ ]login\b[^\n|;&]{0,200}?[ ]-p[ ] | \bredis-cli\b[^\n|;&]{0,200}?[ ]-a[ ]
           | \b(?i:identified[ ]by)[ ](?=["'])
         )["']?)([^\s"']+)"""
# These places hold much that is no secret, so the value must be a long run of letters and digits, and no commit's hash.
_GENERATED = r"(?=[A-Za-z]{0,64}\d)(?=\d{0,64}[A-Za-z])(?![0-9a-f]{40}\b)[A-Za-z0-9]{16}"
_URL_USER = rf"(https?://)({_GENERATED}[\w-]{{0,256}}+)(?=@)"
_VAGUELY_NAMED = rf"""(?x)
         ((?: (?<!CACHE)(?<!PUBLIC)(?<!IDEMPOTENCY)_KEY["']?[ ]?[=:][ ]?["']?
            | [?&](?i:key|sig|(?:x-amz-)?signature)=
            | (?i:cookie:[^\n]{{0,200}}?(?:sess\w{{0,8}}|sid))=
          ))({_GENERATED}[\w+/=%-]*+)"""


def clean(text: str) -> str:
    """`text` without NUL, and with U+FFFD for each lone surrogate."""
    text = text.replace("\0", "")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def scrub(text: str) -> str:
    """`text`, cleaned, without what is marked `<private>`, and with `[REDACTED]` for each secret that is recognised."""
    text = private.dropped(clean(text))
    lowered = text.lower()
    for hints, rule in _RULES:
        for hint in hints:
            if hint in lowered:
                if (hidden := rule(text)) != text:  # what is left around a private part may join up into a hint
                    text, lowered = hidden, hidden.lower()
                break
    return text


def is_harmless(text: str) -> bool:
    return scrub(text) == text


def scrub_all(value: Any, kind: Kind | None = None) -> Any:
    """A JSON value with all its text scrubbed. What lies under a key such as `db_password` or `apiKey` goes whole."""
    if isinstance(value, dict):
        return {scrub(key): scrub_all(item, named_secrets.kind_of(key) or kind) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [scrub_all(item, kind) for item in value]
    if kind and value and type(value) in (str, int) and (kind is not Kind.TOKEN or looks_generated(str(value))):
        return REDACTED
    return scrub(value) if isinstance(value, str) else value


def _hiding_second_group(pattern: str) -> Callable[[str], str]:
    return partial(
        re.sub, pattern, lambda match: match[0] if named_secrets.is_stand_in(match[2]) else match[1] + REDACTED
    )


def _hide_named(text: str) -> str:
    edges = [0, *(edge for span in named_secrets.spans(text) for edge in span), len(text)]
    return REDACTED.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


# A rule runs only on text that holds one of its hints, since looking for those is many times quicker.
# Most never run, so their patterns are compiled on first use.
_RULES: tuple[tuple[list[str], Callable[[str], str]], ...] = (
    (["private key"], partial(re.sub, _PRIVATE_KEY, REDACTED)),
    (_TOKEN_HINTS.split(), partial(re.sub, _TOKEN, REDACTED)),
    (["://"], _hiding_second_group(_URL_PASSWORD)),
    (["authorization", "bearer"], _hiding_second_group(_HEADER)),
    (["curl"], _hiding_second_group(_CURL_USER)),
    (["mysql", "sshpass", "docker login", "redis-cli", "identified by"], _hiding_second_group(_ARGUMENT)),
    (["://"], _hiding_second_group(_URL_USER)),
    (["_key", "key=", "sig=", "signature=", "cookie:"], _hiding_second_group(_VAGUELY_NAMED)),
    (named_secrets.HINTS, _hide_named),
)
