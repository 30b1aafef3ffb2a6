"""The knowledge graph of the MCP reference memory server: a memory for each entity, observation and relation."""

from collections.abc import Iterator
from pathlib import Path

from agent_memory.errors import InvalidInput
from agent_memory.transfer.importers import fields
from agent_memory.transfer.importers.interface import Context, Entries, Entry, FileGroup, Log, Row, Skip

_NAMES = ("memory.jsonl", "memory.json")
_SCRIPTS = "node_modules/@modelcontextprotocol/server-memory/dist"
_UNDER_HOME = (".npm/_npx/*", ".nvm/versions/node/*/lib", ".npm-global/lib", ".local/lib")
_SYSTEM = ("/usr/local/lib", "/usr/lib")


def locate(context: Context) -> Path | None:
    if named := context.environ.get("MEMORY_FILE_PATH"):
        return context.expand(named)
    prefixes = [prefix for pattern in _UNDER_HOME for prefix in sorted(context.home.glob(pattern))]
    prefixes += map(Path, filter(None, (context.folder, *_SYSTEM)))
    found = [file for prefix in prefixes if (file := _graph_in(prefix / _SCRIPTS, context))]
    if len(found) > 1:
        raise InvalidInput(f"The server has several graphs: {', '.join(map(str, found))}. Name one as PATH.")
    return found[0] if found else None


def find_files(root: Path, context: Context) -> Iterator[FileGroup]:
    file = _graph_in(root, context) if root.is_dir() else root
    for other in context.children(root):
        if other != file:
            context.ignored[other] = f"only one graph is read, {' or else '.join(_NAMES)}. Give any other as PATH"
    if file:
        yield FileGroup(root, [Log(file, _read)])


def _graph_in(folder: Path, context: Context) -> Path | None:
    files = context.children(folder)
    return next((file for name in _NAMES for file in files if file.name.lower() == name), None)


def _read(row: Row) -> Entries:
    name, kind = fields.text(row, "name"), fields.text(row, "entityType")
    triple = [fields.text(row, part) for part in ("from", "relationType", "to")]
    if row.get("type") == "entity" and name:
        yield Entry(key=repr([name]), text=f"{name} ({kind})" if kind else name, importance=0.3, tags=["entity"])
        for observation in fields.texts(row, "observations"):
            yield Entry(key=repr([name, observation]), title=name, text=observation, tags=[kind] if kind else [])
    elif row.get("type") == "relation" and all(triple):
        yield Entry(key=repr(triple), text=" ".join(triple), importance=0.4, tags=["relation"])
    else:
        yield Skip("it is neither an entity with a name nor a whole relation")
