"""What a value looks like, whatever stands around it: a stand-in, code, a word, a password, or random characters."""

import re
from itertools import pairwise

REDACTED = "[REDACTED]"

Span = tuple[int, int]

_STAND_IN = r"""(?xs)
      \$[A-Za-z_]+ | \$[A-Z_][A-Z0-9_]* | \$\d | \$[{(].* | \$env:\w+ | %\w+%            # a shell's variable
    | \{\{.* | \{[A-Za-z_.!]*\}? | %s | %\(\w+\)s | \#\{.* | <%.*                       # a template's
    | <[\w -]*>?,? | \[[A-Za-z _-]+\]? | (?i:your[_-][a-z_-]+)                          # a placeholder
    | \[REDACTED.* | [\W_]+ | [xX]{3,} | [\w-]{0,12}(?:\.\.\.|…|\*{3,})                 # hidden already
    | (?i:none|null|nil|undefined|true|false|yes|no|on|off|0|1|redacted|n/a)"""
_CODE = r"""(?x)
      [A-Za-z_][A-Za-z_.:?]*(?:\d{1,3}[A-Za-z_.]*)?(?:\(|\[[\w"':\]]|<[A-Z]).*          # a call, an index, a type
    | (?:[A-Za-z_]+\??\.)+[A-Za-z_]+!? | [&*@:!][A-Za-z_.]+                             # an attribute, a reference
    | [{\[(](?:["'{\[(].*|[A-Za-z_.]*) | [A-Za-z_.]{3,}\[                               # the start of a collection"""
_LOCATION = r"""(?x)
      (?:~|\.{1,2})?/(?:[a-z_.][\w.-]*|[A-Z][a-z]{3,})(?:/[\w.@-]*)* | [a-z_.-]{2,}(?:/[a-z_.-]{2,})+/? | [A-Z]:\\.*
    | [\w./-]+\.(?:[cjt]sx?|go|py|rb|rs|md|txt|json|ya?ml|toml|env|pem|key|ini|conf|sh|php|java|html|vue)(?::\d+)*
    | [a-z+]{2,20}://.* | arn:.*"""
# Words with digits that people use when they talk about credentials.
_TERM = r"""(?xi)
    (?: (?: sha|md|aes|rsa|utf|base|argon|pbkdf|blake|oauth|[hrep]s|ed|x|tls|ssl|http|ipv|pkcs|fido|u?int|float|rfc|iso
          | s|ec|k|v|ssh-ed|scram-sha|hmac-sha|chacha|auth|log|py|python|node|win|web|p|i|e
        ) -?\d[\d.]*(?:[a-z]{1,2}\d?)?
      | \d{1,4}\+?[a-z]{0,10} | \d+(?:\.\d+)+                                           # 32-byte, 2FA, 1.2.3
      | [a-z]{2}(?:-[a-z]+)+-\d[a-z]?                                                   # eu-west-1
    ) (?:[-_/](?:[a-z]+|sha\d+|\d{1,4}))*"""
# What is said of a password, and the types of a variable that holds one.
_ORDINARY = """a about above absent again all already also always an and any are argument as at auth authentication
    available back bad bcrypt been before below blank bool boolean both broken but by bytes can char character check
    column confirm constant correct default different does each either else empty enough environment error false field
    file fine flag flow for form from function given gone good has hash have here hidden identical if in incorrect
    input insecure instead int into invalid is it just kept key known leaked length long lost manager mandatory maximum
    may mine minimum must needs never new no none not now null number object of off ok okay old on one only option
    optional or ours out page parameter password plain plaintext policy present private prompt public random read ready
    requires reset right rule safe same scrypt secret secretstr secure see sensitive sent set short should shown so
    some stale stdin still str strength string strong sufficient takes text than that the their theirs then there this
    to token too type unique unknown unsafe unset unused up use user valid value varchar variable via was weak what
    when where which will with without work works written wrong yet you your yours"""
_ORDINARY_ABROAD = """abgelaufen erforderlich falsch geheim gesetzt korrekt leer richtig schwach sicher unsicher
    correcta incorrecta insegura necesaria obligatoria opcional requerida segura faible obligatoire requis valide
    invalide correta errada fraca incorreta"""
_ORDINARY_WORDS = frozenset(f"{_ORDINARY} {_ORDINARY_ABROAD}".split())
_ORDINARY_ENDINGS = ("ed", "ing", "ly", "ble", "ive", "ent", "ary", "less", "tion", "al", "ic")

# The letters that commonly follow each letter in English words, and so in names in code.
_FOLLOWERS = """a:bcdfgiklmnprstuvwxy b:aeilorsuy c:acehiklorstuy d:abdegilorsuy e:abcdefgilmnpqrstvwxy f:aefilortu
    g:aehilnorsu h:aeiortu i:abcdefglmnoprstvxz j:eos k:aeis l:adeilostuy m:abeilmopsu n:acdefgiklnoprstuvy
    o:abcdfgiklmnoprstuvwx p:adehiloprstuy q:u r:abcdefgiklmnoprstuvy s:acehiklopqstuwy t:acefhilmoprstuy
    u:abcdefgilmnprst v:aeio w:aehinors x:ceipt y:ilmnpst z:ae"""
_COMMON_PAIRS = frozenset(entry[0] + follower for entry in _FOLLOWERS.split() for follower in entry[2:])
_SLUG_PART = r"(?:[A-Za-z]++\d?|\d{1,4}[a-z]?|20\d{6})"
_ABBREVIATION = re.compile(
    r"(?i:i18n|l10n|a11y|k8s|ipv[46]|utf8|sha256|base64|oauth2|pbkdf2|hmac)|E2E|2FA|HTTP2?|JSON|UUID"
)
_LONGEST_WEIGHED = 200
_RANDOM_FROM = 6.0


def is_stand_in(value: str) -> bool:
    """A variable, a placeholder or a switch, in the place of a value."""
    return re.fullmatch(_STAND_IN, value) is not None


def is_code(value: str) -> bool:
    return re.fullmatch(_CODE, value) is not None and not looks_random(value)


def is_location(value: str) -> bool:
    return re.fullmatch(_LOCATION, value) is not None


def is_ordinary_word(word: str) -> bool:
    """A word that describes a password rather than being one, such as "wrong", "required" or "string"."""
    last = word.lower().rpartition("-")[2]
    return last.isalpha() and (last in _ORDINARY_WORDS or last.endswith(_ORDINARY_ENDINGS))


def looks_like_password(value: str) -> bool:
    """It is no word, number, path or technical term: it mixes letters with digits or symbols, or is random."""
    if len(value) < 5 or " " in value or not re.search("[A-Za-z]", value):
        return False
    if is_stand_in(value) or is_code(value) or is_location(value) or re.fullmatch(_TERM, value):
        return False
    return re.search(r"\d|\w[!#$%&*+@^~?]+\w|\w[#$%&@^]", value) is not None or looks_random(value)


def looks_like_strong_password(value: str) -> bool:
    """As password rules demand: letters and digits, with both cases or a symbol."""
    has_both_cases = value not in (value.lower(), value.upper())
    is_varied = re.search(r"\d", value) and (has_both_cases or re.search(r"[!#$%&*^]", value))
    return len(value) >= 8 and bool(is_varied) and looks_like_password(value)


def looks_generated(value: str) -> bool:
    """It could be a token: it looks random, or mixes letters and digits without being made of words and numbers."""
    if len(value) < 6 or " " in value or is_stand_in(value) or is_location(value) or is_code(value):
        return False
    if looks_random(value) or re.fullmatch(r"[0-9a-fA-F-]{16,}", value):
        return True
    is_slug = re.fullmatch(rf"(?:{_SLUG_PART}[-_.:/+])*+{_SLUG_PART}", value)
    return not is_slug and looks_like_password(value)


def looks_random(value: str) -> bool:
    return sum(map(_surprise, pairwise(_ABBREVIATION.sub("-", value[:_LONGEST_WEIGHED])))) >= _RANDOM_FROM


def _surprise(pair: tuple[str, str]) -> float:
    """About the log of how much likelier two neighbouring characters are in random text than in a name."""
    first, second = pair
    both = first + second
    if not (both.isalnum() and both.isascii()):
        return 1.0 if first in "!#$%&*+@^" else 0.0
    if first == second:  # as in yyyyMMdd
        return -0.5
    if first.isdigit() or second.isdigit():
        return 0.0 if both.isdigit() else 1.5
    if first.islower() and second.isupper():
        return 0.7
    if both.lower() not in _COMMON_PAIRS:
        return 2.0
    return -0.5 if second.isupper() else -1.2
