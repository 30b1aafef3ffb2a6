"""Settings: the environment wins over `config.env`, which wins over the defaults."""

import os
import re
import shlex
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from agent_memory.errors import InvalidInput
from agent_memory.text import durations, globs

CONTROL_CHARACTERS = re.compile("[\0-\x1f\x7f-\x9f]")
DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NO_MODEL = "none"

_LONGEST_SOCKET_DIR = 107 - len("/agent-session-briefing.sock")
_LINE = re.compile(r"\s*(?:export\s+)?([A-Za-z_]\w*)\s*=\s*(.*?)\s*")


class Settings(NamedTuple):
    home: Path
    memory_dir: Path
    cortex_dir: Path
    cortex_root: Path | None
    socket_dir: Path
    backup_dir: Path
    loop_threshold: int
    git_poll_interval: float
    git_history_limit: int
    pressure_limit: int
    msg_ttl: float
    directive: tuple[Path, ...] | None
    exclude: tuple[str, ...] | None
    claim_mode: str
    journal_days: float
    keep_passages: bool
    embed_model: str
    llm_command: tuple[str, ...] | None
    llm_timeout: float
    notify_command: tuple[str, ...] | None
    pg_dsn: str | None
    tiktoken_cache_dir: Path | None
    name: str | None
    origins: Mapping[str, str]  # for each variable: "environment", the config file's path, or "default"
    environ: Mapping[str, str]  # what they were read from, and what a service started for them is given

    @property
    def config_file(self) -> Path:
        return config_file(self.home)

    @property
    def log_file(self) -> Path:
        return self.cortex_dir / "memory-daemon.log"

    @property
    def clock_file(self) -> Path:
        return self.cortex_dir / "clock.json"

    @property
    def spool_dir(self) -> Path:
        return self.cortex_dir / "spool"

    @property
    def aside_dir(self) -> Path:
        """For a store's files that were damaged or replaced."""
        return self.cortex_dir / "set-aside"

    @property
    def backup_key(self) -> Path:
        return self.config_file.with_name("backup.key")

    @property
    def install_dir(self) -> Path:
        return self.home / ".local/share/agent-memory"

    def text(self, variable: str) -> str:
        """A setting's value as it would be written."""
        value = getattr(self, _field(variable))
        if isinstance(value, tuple) and variable.endswith("_COMMAND"):
            return shlex.join(value)
        if isinstance(value, tuple):
            return os.pathsep.join(map(str, value))
        if isinstance(value, bool):
            return "on" if value else "off"
        if isinstance(value, float):
            return str(value).removesuffix(".0")
        return "" if value is None else str(value)

    def for_service(self) -> dict[str, str]:
        """An environment in which another process finds these settings from any folder."""
        given = {variable: self.text(variable) for variable, origin in self.origins.items() if origin == "environment"}
        return {**self.environ, **given}

    def for_command(self, folder: Path) -> dict[str, str]:
        """The environment for a command that runs in `folder`. It may be an agent client, so Atlas's hooks are off."""
        environ = {name: value for name, value in self.environ.items() if name not in NOT_FOR_AGENTS}
        return environ | {"AGENT_NO_HOOKS": "1", "PWD": str(folder)}


def _expand_home(text: str, home: Path) -> str:
    return re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: str(home), CONTROL_CHARACTERS.sub("", text))


def _path(text: str, base: Path, home: Path) -> Path:
    return Path(os.path.realpath(base / _expand_home(text, home)))


def _folder(text: str, base: Path, home: Path) -> Path:
    path = _path(text, base, home)
    if os.path.isfile(path):
        raise ValueError("a folder, not a file")
    return path


def _socket_dir(text: str, base: Path, home: Path) -> Path:
    path = _folder(text, base, home)
    if len(os.fsencode(path)) > _LONGEST_SOCKET_DIR:
        raise ValueError(f"a path of at most {_LONGEST_SOCKET_DIR} bytes, since a socket's holds only 107")
    return path


def _checkout(text: str, base: Path, home: Path) -> Path:
    path = _path(text, base, home)
    for package in (path / "cortexdb", path):
        if os.path.isfile(package / "__init__.py"):
            return package
    raise ValueError("a folder that holds the cortexdb package")


def _paths(text: str, base: Path, home: Path) -> tuple[Path, ...]:
    return tuple(_path(part.strip(), base, home) for part in text.split(os.pathsep) if part.strip())


def _patterns(text: str, base: Path, home: Path) -> tuple[str, ...]:
    return tuple(_expand_home(entry, home) for entry in globs.split(text, ":,\n"))


def _claim_mode(text: str, *_: Path) -> str:
    if text not in ("stop", "warn"):
        raise ValueError("stop or warn")
    return text


def _switch(text: str, *_: Path) -> bool:
    if text.lower() in ("on", "true", "yes", "1"):
        return True
    if text.lower() in ("off", "false", "no", "0"):
        return False
    raise ValueError("on or off")


def _whole_number(least: int, most: int = 10**9) -> Callable[..., int]:
    def parse(text: str, *_: Path) -> int:
        with suppress(ValueError):
            if least <= (value := int(text)) <= most:
                return value
        raise ValueError(f"a whole number from {least} to {most:,}")

    return parse


def _duration(least: float, most: float = 1e9, *, unit: str = "seconds") -> Callable[..., float]:
    size = durations.DAY if unit == "days" else 1

    def parse(text: str, *_: Path) -> float:
        seconds = durations.seconds(text, unit=size)
        if seconds is None or not least * size <= seconds <= most * size:
            raise ValueError(f"from {least:g} to {most:,.0f} {unit}, as a number or like {durations.EXAMPLES}")
        return seconds / size

    return parse


def _model(text: str, base: Path, home: Path) -> str:
    if text.lower() == NO_MODEL:
        return NO_MODEL
    if text.startswith(("/", "~", "$", ".")) or os.path.isdir(base / text):
        return str(_folder(text, base, home))
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", text):
        raise ValueError(f"a hub name such as {DEFAULT_MODEL}, a folder, or {NO_MODEL}")
    return text


def _command(text: str, base: Path, home: Path) -> tuple[str, ...]:
    try:
        program, *arguments = shlex.split(text)
    except ValueError:
        raise ValueError("a command line whose quotes are closed") from None
    return (str(_path(program, base, home)) if program.startswith(("~", "$", ".")) else program, *arguments)


def _dsn(text: str, *_: Path) -> str:
    if not text.startswith(("postgres://", "postgresql://")):
        raise ValueError("a URL such as postgresql://user:password@host/database")
    return text


def _name(text: str, *_: Path) -> str:
    if len(text) > 256:
        raise ValueError("at most 256 characters")
    return text


# Each variable's parser and default. config.example.env says what they mean.
VARIABLES: dict[str, tuple[Callable[[str, Path, Path], Any], str]] = {
    "AGENT_MEMORY_DIR": (_folder, "~/.gemini/memory"),
    "AGENT_CORTEX_DIR": (_folder, "~/.cortexdb"),
    "AGENT_CORTEX_ROOT": (_checkout, ""),
    "AGENT_SOCKET_DIR": (_socket_dir, ""),
    "AGENT_BACKUP_DIR": (_folder, "~/.local/share/agent-memory/backups"),
    "AGENT_LOOP_THRESHOLD": (_whole_number(2, 100), "3"),
    "AGENT_GIT_POLL_INTERVAL": (_duration(0.01), "60"),
    "AGENT_GIT_HISTORY_LIMIT": (_whole_number(0), "10000"),
    "AGENT_PRESSURE_LIMIT": (_whole_number(1), "150000"),
    "AGENT_MSG_TTL": (_duration(0.01), "172800"),
    "AGENT_DIRECTIVE": (_paths, ""),
    "AGENT_EXCLUDE": (_patterns, ""),
    "AGENT_CLAIM_MODE": (_claim_mode, "stop"),
    "AGENT_JOURNAL_DAYS": (_duration(0.01, 36_500, unit="days"), "14"),
    "AGENT_KEEP_PASSAGES": (_switch, "on"),
    "AGENT_EMBED_MODEL": (_model, DEFAULT_MODEL),
    "AGENT_LLM_COMMAND": (_command, ""),
    "AGENT_LLM_TIMEOUT": (_duration(0.1, 3600), "120"),
    "AGENT_NOTIFY_COMMAND": (_command, ""),
    "AGENT_PG_DSN": (_dsn, ""),
    "TIKTOKEN_CACHE_DIR": (_path, ""),
    "AGENT_NAME": (_name, ""),
}
SECRET = "AGENT_PG_DSN"  # never shown
PER_AGENT = "AGENT_NAME"  # read from the environment alone, and never saved
NOT_FOR_AGENTS = (  # left out of the environment of the agents and commands that Atlas starts
    "AGENT_PG_DSN",
    "NOTIFY_SOCKET",
    # With these, inherited from a conversation, a new client would take itself for part of that conversation.
    "CLAUDECODE",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_PROJECT_DIR",
    "CODEX_SESSION_ID",
)


def config_file(home: Path) -> Path:
    # Not $XDG_CONFIG_HOME: a service or a hook does not get the shell's variables, and all must find the same file.
    return home / ".config/agent-memory/config.env"


def load(environ: Mapping[str, str] | None = None, *, only_folders: bool = False) -> Settings:
    """Read the settings, or raise `InvalidInput` naming the variable that is wrong and where it was set.

    `only_folders` leaves the others at their defaults, so that a bad one does not stand in the way of stopping.
    """
    environ = dict(os.environ if environ is None else environ)
    home = Path(environ.get("HOME") or Path.home())
    file = config_file(home)
    saved = read_file(file)
    values: dict[str, Any] = {}
    origins: dict[str, str] = {}
    for variable, (_, default) in VARIABLES.items():
        if only_folders and not variable.endswith("_DIR"):
            text, origin = default, "default"
        elif text := environ.get(variable, "").strip():
            origin = "environment"
        elif variable != PER_AGENT and (text := saved.get(variable, "")):
            origin = str(file)
        else:
            text, origin = default, "default"
        values[_field(variable)] = _parse(variable, text, origin, home)
        origins[variable] = origin
    if values["socket_dir"] is None:
        store = zlib.crc32(os.fsencode(values["cortex_dir"]))
        values["socket_dir"] = Path(f"/tmp/agent-memory-{os.getuid()}-{store:08x}")
    return Settings(home=home, origins=origins, environ=environ, **values)


def _parse(variable: str, text: str, origin: str, home: Path) -> Any:
    """A relative path starts at the current folder if it comes from the environment, and otherwise at home."""
    if not text:
        return None
    parse, _ = VARIABLES[variable]
    try:
        return parse(text, Path() if origin == "environment" else home, home)
    except ValueError as error:
        shown = variable if variable == SECRET else f"{variable}={text[:120]!r}"
        place = {"environment": "the environment", "default": "the defaults"}.get(origin, origin)
        raise InvalidInput(f"{shown} in {place} is not valid: it must be {error}. Correct or unset it.") from None


def read_file(file: Path) -> dict[str, str]:
    """The assignments in a `config.env`. Quotes, comments and `export` work as in a shell; nothing is run."""
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, UnicodeDecodeError) as error:
        raise InvalidInput(f"Cannot read {file}: {error}. Save it as UTF-8 text that you can read.") from None
    assignments = {}
    for number, line in enumerate(lines, 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if not (match := _LINE.fullmatch(line)):
            raise InvalidInput(f"Line {number} of {file} is not NAME=value. Correct it, or start it with #.")
        variable, value = match.groups()
        try:
            quoted = value.startswith(("'", '"'))
            words = shlex.split(value, comments=True) if quoted else [re.sub(r"(?:^|\s)#.*", "", value)]
        except ValueError:
            raise InvalidInput(f"{variable} on line {number} of {file} has an open quote. Close it.") from None
        assignments[variable] = " ".join(words).strip()
    return assignments


def with_assignments(text: str, values: Mapping[str, str]) -> str:
    """The text of a `config.env` with `values` set, and all else kept."""
    lines = text.splitlines()
    for variable, value in values.items():
        assignment = f"{variable}={shlex.quote(value)}"
        places = [n for n, line in enumerate(lines) if (match := _LINE.fullmatch(line)) and match[1] == variable]
        if places:
            lines[places[-1]] = assignment
        else:
            lines.append(assignment)
    return "\n".join(lines) + "\n"


def _field(variable: str) -> str:
    return variable.removeprefix("AGENT_").lower()
