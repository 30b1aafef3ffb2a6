"""What the name of a variable, key or option says about its value.

The last word decides, as in English: `DB_PASSWORD` is a password, and `PASSWORD_HASHER` is a hasher.
"""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise
from typing import Literal


class Kind(Enum):
    PASSWORD = auto()  # a person may have chosen it, so any value can be one
    PASS = auto()  # compilers and tests have passes too, so it must look like a password
    SECRET = auto()  # as a password, though a machine usually makes it
    TOKEN = auto()  # parsers have tokens too, so it must look generated, unless it is an environment variable's
    KEY = auto()  # maps and caches have keys too, so it must look random
    RELATED = auto()  # the name only contains a credential's word


PASSWORD_ABROAD = (
    "passwort|kennwort|contraseña|contrasena|senha|mot de passe|wachtwoord|hasło|lösenord|пароль"
    "|パスワード|暗証番号|密码|密碼|口令|비밀번호"
)
TOKEN_ABROAD = "schlüssel|clave|chave|clé|токен|ключ|トークン|キー|シークレット|密钥|秘钥|令牌|토큰"
# Every name that has a kind holds one of these.
KEYWORD = (
    "pass|pw|secret|token|key|cred|auth|pin|psk|salt|pepper|sig|otp|pat|licen|mnemonic|seed|phrase"
    f"|{PASSWORD_ABROAD}|{TOKEN_ABROAD}"
)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_PASS_OWNERS = r"db|pg|user|admin|root|smtp|mail|email|ftp|\w*sql|redis|auth|proxy|ssh|store|key|require|wifi|ldap"
_KEY_PURPOSES = "api|access|private|account|auth|app|signing|encryption|master|secret|license|subscription|admin|shared"
# Each is searched for in the name's lowercase words, joined by spaces.
_KINDS = {
    Kind.PASSWORD: (
        r"(?:password|passwd|pass ?phrase|passcode)s?$|pwd$|\b(?:pw|psk|pin|pin code|masterauth|mnemonic)$"
        rf"|\b(?:{_PASS_OWNERS}) ?(?:pass|pw)$|\b(?:seed|recovery) phrase$|(?:{PASSWORD_ABROAD})$"
    ),
    Kind.PASS: r"\bpass$",
    Kind.SECRET: rf"secret$|\b(?:{_KEY_PURPOSES}) ?key$",
    Kind.TOKEN: rf"(?<!tik)token$|\b(?:credentials?|creds|secrets|auth|pat|otp|salt|pepper)$|(?:{TOKEN_ABROAD})$",
    Kind.KEY: r"\b(?:key|sig|signature|licen[cs]e|seed)$",
    Kind.RELATED: r"\b(?:password|passwd|secret|token|credentials?|api key) ",
}
# Words that may follow the deciding one, and say only which of several it is, or how it is written.
_QUALIFIERS = """value base b hex plain raw string str text default confirm confirmation old new current previous prod
    production staging stage dev development test live local ci qa admin root user primary secondary replica backup v"""
_QUALIFYING_WORDS = frozenset(_QUALIFIERS.split())
_SWITCH = r"^(?:is|has|use|show|hide|require|requires|enable|allow|skip|ask|forgot|with) (?!pass$)|nopasswd$|^oldpwd$"
_PUBLIC = (
    r"\b(?:max|min|num|no) (?:tokens?|keys?|pass\w*)$|\b(?:next|page|eos|bos|pad|continuation|cancellation) token$"
    r"|\b(?:cache|build|public|pub|publishable|idempotency|sort|partition|primary|foreign|object|row|host|site) key$"
)
_IDENTIFYING = """id ids uid uuid guid oid cid ulid identifier sha hash hashes hashed digest checksum sum md blake crc
    integrity fingerprint etag commit commits rev revision ref head tree blob parent merge version build trace span
    request req correlation transaction tx txn address nonce cursor slug name file filename path dir folder branch tag
    image layer container pod job run task session conversation thread checkpoint artifact bucket revert memory
    worktree cwd"""
_IDENTIFYING_WORDS = frozenset(_IDENTIFYING.split())
_CREDENTIAL_WORD = r"\b(?:password|secret|token|credentials?|apikey|bearer|(?:api|access|secret|license|my) key)$"
_WORDS_LOOKED_BACK = 7


def words_of(name: str) -> list[str]:
    """The lowercase words of a name in any style, without its numbers."""
    return [word.lower() for word in _WORD.findall(name)]


def kind_of(name: str) -> Kind | None:
    return _kind_of(name[-80:])


def is_identifier(name: str) -> bool:
    """Whether it names a hash or an id, as `request_id`, `sha256` and `baseCommit` do."""
    return not _IDENTIFYING_WORDS.isdisjoint(words_of(name[-80:])[-1:])


def mentions_identifier(text: str) -> bool:
    return not _IDENTIFYING_WORDS.isdisjoint(words_of(text))


def last_mention(text: str) -> Literal["credential", "identifier"] | None:
    """Which of the two the text's last few words speak of, going by the last that speaks of either."""
    words = words_of(text)[-_WORDS_LOOKED_BACK:]
    for previous, word in reversed(list(pairwise(["", *words]))):
        if word in _IDENTIFYING_WORDS or is_plainly_public(f"{previous} {word}"):
            return "identifier"
        if re.search(_CREDENTIAL_WORD, f"{previous} {word}"):
            return "credential"
    return None


def is_plainly_public(name: str) -> bool:
    """Whether it names one of the keys and tokens that are no credentials, such as `CACHE_KEY`."""
    return re.search(_PUBLIC, " ".join(words_of(name[-80:])[-2:])) is not None


@lru_cache(maxsize=1024)
def _kind_of(name: str) -> Kind | None:
    words = words_of(name)
    while len(words) > 1 and words[-1] in _QUALIFYING_WORDS:
        words.pop()
    phrase = " ".join(words)
    if re.search(_SWITCH, phrase) or re.search(_PUBLIC, phrase):
        return None
    if words[-1:] == ["pass"] and name.isupper():
        return Kind.PASSWORD
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, phrase)), None)
