"""Secrets in a format that says what they are: private keys, and the tokens of well-known vendors."""

import re
from collections.abc import Iterator

from cortexdb.redact.values import Span

_PRIVATE_KEY = (
    r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----BEGIN ).)*?-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"|(?:(?:\s|\\[nr])*+[A-Za-z0-9+/=]{16,}+)*+)"  # a key that was cut short
)

_HINTS = """akia asia ghp_ gho_ ghu_ ghs_ ghr_ _pat_ glp glrt- gldt- sk- k_live_ k_test_ whsec_ xox xapp-
    slack.com aiza ya29. gocspx- npm_ hf_ gsk_ r8_ shpat_ dop_v1_ xai- pplx- pypi- sg. age-secret eyj atlas_invite_
    pat- :fx"""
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
      | pat-[a-z]{2}\d-[0-9a-f-]{36} | [0-9a-f-]{36}:fx           # HubSpot, DeepL
      | atlas_invite_[\w-]{16,}+(?:\r?\n[ >]{0,8}[\w-]{41,}+)*+  # an invite to a team, which mail may have wrapped
      | AGE-SECRET-KEY-1[A-Z0-9]{50,}
      | (?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+             # JSON Web Token
    )"""
_HINT = re.compile("|".join(map(re.escape, _HINTS.split())))


def spans(text: str) -> Iterator[Span]:
    """Most text has no hint of either pattern, so they are compiled on first use."""
    if "PRIVATE KEY" in text:
        yield from (match.span() for match in re.finditer(_PRIVATE_KEY, text))
    if _HINT.search(text.lower()):
        yield from (match.span() for match in re.finditer(_TOKEN, text))
