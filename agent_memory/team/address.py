"""Where a Postgres server is and how to log in to it. No error here repeats any part of what it was given."""

import re
import shlex
from dataclasses import asdict, dataclass, field, fields
from urllib.parse import quote, unquote, urlencode

from agent_memory.errors import InvalidInput

SYSTEM_ROOTS = "system"

# A password may hold anything, escaped or not, unless it begins like a port number and a path.
_URL = re.compile(
    r"""postgres(?:ql)?://(?:(?P<user>[^:/?]*)(?::(?!\d+[/?])(?P<password>.*))?@)?
        (?P<host>\[[^\]]*\]|[^:/?@,]*)(?::(?P<port>\d*))?(?:/(?P<dbname>[^?@]*))?(?:\?(?P<query>.*))?""",
    re.VERBOSE,
)
_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_TARGETS = ("any", "read-write", "read-only", "primary", "standby", "prefer-standby")
_PLACE_AND_LOGIN = ("host", "port", "dbname", "user", "password")
_NOT_IN_THE_DRIVER = {"channel_binding": "channel binding", "gssencmode": "GSSAPI encryption"}
# An error may name these. Any other unknown word could be a piece of a password that was not quoted.
_WELL_KNOWN = re.compile(
    r"(ssl|gss|krb|keepalives|tcp_|pool|pgbouncer|supa|schema|service|passfile|hostaddr|require|client_|load_)[a-z_]*"
)
_FORM = "Write it as postgresql://user:password@host:5432/database, with one host"


@dataclass(frozen=True, slots=True)
class Address:
    """Its fields are libpq's keywords."""

    host: str = ""
    port: str = "5432"
    dbname: str = ""
    user: str = ""
    password: str = field(default="", repr=False)
    sslmode: str = "prefer"
    sslrootcert: str = ""
    sslcert: str = ""
    sslkey: str = ""
    options: str = ""
    application_name: str = ""
    connect_timeout: str = ""
    target_session_attrs: str = ""

    @property
    def role(self) -> str:
        """A member's role. A pooler that serves many databases wants more after it, as in ROLE.PROJECT."""
        return re.split(r"\W", self.user)[0]

    @property
    def server(self) -> str:
        """For messages: it has no user and no password."""
        return f"{self._bracketed or 'localhost'}:{self.port}/{self.dbname}"

    @property
    def is_local(self) -> bool:
        return self.host.startswith(("/", "127.")) or self.host in ("", "localhost", "::1")

    @property
    def url(self) -> str:
        """As psql and asyncpg read it."""
        options = {name: value for name, value in asdict(self).items() if value and name not in _PLACE_AND_LOGIN}
        place = f"{self._bracketed}:{self.port}"
        if not self.host or self.host.startswith("/"):
            place, options = "", {**({"host": self.host} if self.host else {}), "port": self.port, **options}
        login = quote(self.user, safe="") + (f":{quote(self.password, safe='')}" if self.password else "")
        query = urlencode(options, quote_via=quote, safe="/")
        return f"postgresql://{login}@{place}/{quote(self.dbname, safe='')}?{query}"

    @property
    def _bracketed(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host


def parse(dsn: str) -> Address:
    """From a URL, or from `host=... dbname=...`."""
    dsn = dsn.strip()
    given = _from_url(dsn) if dsn.startswith(("postgres://", "postgresql://")) else _from_keywords(dsn)
    given = checked_options({name: value for name, value in given.items() if value})
    known = [keyword.name for keyword in fields(Address)]
    if unknown := sorted(given.keys() - known):
        which = f"the option {unknown[0]}, which" if _WELL_KNOWN.fullmatch(unknown[0]) else "an option that"
        raise InvalidInput(f"The DSN has {which} Atlas does not know. It takes: {', '.join(known)}.")
    if given.get("sslrootcert") == SYSTEM_ROOTS:
        given.setdefault("sslmode", "verify-full")
    address = Address(**{"dbname": given.get("user", ""), **given})
    _check_values(address)
    return address


def _check_values(address: Address) -> None:
    if not re.fullmatch("[0-9]{1,5}", address.port) or not 0 < int(address.port) < 65_536 or "," in address.host:
        raise InvalidInput(f"The DSN's host or port is not valid. {_FORM}.")
    if address.sslmode not in _MODES:
        raise InvalidInput(f"The DSN's sslmode must be one of {', '.join(_MODES)}.")
    paths = {"sslrootcert": address.sslrootcert, "sslcert": address.sslcert, "sslkey": address.sslkey}
    if address.sslrootcert == SYSTEM_ROOTS:
        del paths["sslrootcert"]
    for option, path in paths.items():
        if path and not path.startswith("/"):
            raise InvalidInput(f"The DSN's {option} must be an absolute path, since the service reads it.")


def checked_options(options: dict[str, str]) -> dict[str, str]:
    """Refuse a protection that asyncpg cannot give, and leave out a mere preference for one."""
    for name, protection in _NOT_IN_THE_DRIVER.items():
        if options.get(name, "prefer") not in ("prefer", "disable"):
            raise InvalidInput(
                f"The DSN's {name} requires {protection}, which Atlas's Postgres driver does not have. Remove {name} "
                "and set sslmode=verify-full, which proves the server's identity by its certificate."
            )
    if options.get("target_session_attrs", "any") not in _TARGETS:
        raise InvalidInput(f"The DSN's target_session_attrs must be one of {', '.join(_TARGETS)}.")
    if not re.fullmatch("[0-9]{1,6}", options.get("connect_timeout", "0")):
        raise InvalidInput("The DSN's connect_timeout must be a whole number of seconds.")
    return {name: value for name, value in options.items() if name not in _NOT_IN_THE_DRIVER}


def _from_url(dsn: str) -> dict[str, str]:
    if not (match := _URL.fullmatch(dsn)):
        raise InvalidInput(f"The DSN cannot be read. {_FORM}, and percent-encode any / or ? in the password.")
    parts = match.groupdict("")
    options = (option.partition("=") for option in parts.pop("query").split("&") if option)
    parts |= {"host": parts["host"].strip("[]")} | {name: value for name, _, value in options}
    return {name: unquote(value) for name, value in parts.items()}


def _from_keywords(dsn: str) -> dict[str, str]:
    words = shlex.shlex(dsn, posix=True)
    words.whitespace_split, words.commenters, words.quotes, words.escapedquotes = True, "", "'", "'"
    try:
        return dict(word.split("=", 1) for word in words)
    except ValueError:
        raise InvalidInput(f"The DSN cannot be read. {_FORM}.") from None
