"""The results of the knowledge operations, made from a `Vault`."""

from collections import Counter
from itertools import groupby
from pathlib import Path

from agent_memory.client.operations.notes import (
    Backlink,
    BrokenLink,
    GraphNode,
    KnowledgeGraph,
    NoteEntry,
    NoteText,
    VaultReport,
)
from agent_memory.errors import NotFound
from agent_memory.notes import files
from agent_memory.notes.vault.note import Note, Outline, label, mask
from agent_memory.notes.vault.vault import Vault, nearest, quoted_names, text_of
from agent_memory.text import markdown
from agent_memory.text.names import fold
from cortexdb.model import iso
from cortexdb.redact import scrub

_CONTEXT = 200


def page_named(name: str) -> str | None:
    wanted = fold(name.partition("#")[0]).removesuffix(".md")
    return next((page for page in files.PAGES if fold(page) == f"{wanted}.md"), None)


def entries(vault: Vault, words: str, tag: str | None, folder: str | None) -> list[NoteEntry]:
    def is_wanted(note: Note) -> bool:
        said = fold(" ".join([note.slug, note.title, note.description, *note.aliases, *note.tags]))
        return (
            all(word.removeprefix("#") in said for word in fold(words).split())
            and (not tag or any(_is_within(each, tag.removeprefix("#")) for each in note.tags))
            and (not folder or _is_within(note.file, folder))
        )

    return [_entry(vault, note) for note in vault.notes.values() if is_wanted(note)]


def note_text(vault: Vault, folder: Path, address: str, redact: bool) -> NoteText:
    name, part = vault.split(address)
    if (page := page_named(name)) and not vault.named(name) and (folder / page).is_file():
        note = Note.parse(page, folder / page, (folder / page).stat().st_mtime, "")
    else:
        note = vault.find(name)
    text = scrub(files.read(note.path)) if redact else files.read(note.path)
    masked = mask(text)
    outline = Outline(text, masked)  # of this very text, since the file may have changed again
    parts = [markdown.one_line(scrub(each), 200) for each in outline.names()]
    if part:
        if not (span := outline.span(part, masked)):
            kind = "block" if part.startswith("^") else "heading"
            raise NotFound(f"{note.slug!r} has no {kind} {part!r}. {_suggestion(part, parts)}")
        text = text[slice(*span)].rstrip() + "\n"
    return {**_entry(vault, note), "part": part or None, "text": text, "parts": parts}


def backlinks(vault: Vault, address: str) -> list[Backlink]:
    name, part = vault.split(address)
    note = vault.find(name)
    references = vault.backlinks(note.slug)
    if part:
        references = [each for each in references if note.outline.is_same(each.link.part, part)]
    found: list[Backlink] = []
    for source, group in groupby(references, key=lambda reference: reference.source):
        lines = markdown.without_comments(text_of(vault.notes[source])).split("\n")
        links = [reference.link for reference in group]
        said = {number: scrub("".join(lines[number - 1 : number])) for number in {link.line for link in links}}
        for link in links:
            context = _around(link.name, said[link.line])
            found.append({"source": source, "line": link.line, "link": link.written, "context": context})
    return found


def broken(vault: Vault) -> list[BrokenLink]:
    return [
        {"source": each.source, "line": each.link.line, "link": each.link.written, "missing": each.missing}
        for each in vault.broken
        if each.missing
    ]


def graph(vault: Vault, with_missing: bool) -> KnowledgeGraph:
    nodes: list[GraphNode] = [
        {"id": slug, "title": note.title, "tags": list(note.tags), "exists": True} for slug, note in vault.notes.items()
    ]
    edges = vault.edges()
    if with_missing:
        ids: dict[str, str] = {}
        names = (
            (each.source, label(each.link.name).removesuffix(".md")) for each in vault.broken if each.missing == "note"
        )
        edges += Counter((source, ids.setdefault(fold(name), name)) for source, name in names)
        nodes += [{"id": id, "title": id, "tags": [], "exists": False} for id in ids.values() if id not in vault.notes]
    return {"nodes": nodes, "edges": [{"source": s, "target": t, "count": count} for (s, t), count in edges.items()]}


def report(vault: Vault, written: list[str], problems: list[str]) -> VaultReport:
    return {
        "notes": len(vault.notes),
        "links": len(vault.links),
        "written": written,
        "broken": broken(vault),
        "problems": problems + [f"{note.file}: {why}" for note in vault.notes.values() for why in vault.problems(note)],
    }


def _suggestion(part: str, parts: list[str]) -> str:
    if near := nearest(part, parts):
        return f"Did you mean {quoted_names(near)}?"
    return f"It has {quoted_names(parts, 20) or 'no headings or blocks'}."


def _entry(vault: Vault, note: Note) -> NoteEntry:
    links = vault.links_from(note.slug)
    return {
        "slug": note.slug,
        "title": note.title,
        "description": note.description,
        "tags": list(note.tags),
        "aliases": list(note.aliases),
        "modified": iso(note.modified),
        "links_to": list(dict.fromkeys(each.target for each in links if each.target and each.target != note.slug)),
        "backlinks": list(dict.fromkeys(each.source for each in vault.backlinks(note.slug))),
        "broken": list(dict.fromkeys(each.link.written for each in links if each.missing)),
        "problems": vault.problems(note),
    }


def _is_within(path: str, parent: str) -> bool:
    return fold(f"{path}/").startswith(fold(f"{parent.strip('/')}/"))


def _around(name: str, line: str) -> str:
    start = max(0, line.find(name) - _CONTEXT // 2) if len(line) > _CONTEXT else 0
    return ("…" if start else "") + markdown.one_line(line[start : start + 2 * _CONTEXT], _CONTEXT)
