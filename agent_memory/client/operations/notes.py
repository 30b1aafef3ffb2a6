"""The Markdown files."""

from typing import Literal, TypedDict

from agent_memory.client.arguments import Markdown, Name, PathText
from agent_memory.client.operations.declaration import served_by


class IndexReport(TypedDict):
    files: int
    sections: int
    problems: list[str]


class NoteEntry(TypedDict):
    slug: str
    title: str
    description: str
    tags: list[str]
    aliases: list[str]
    modified: str
    links_to: list[str]  # the slugs of other notes
    backlinks: list[str]
    broken: list[str]  # its links that lead nowhere, as written
    problems: list[str]


class NoteText(NoteEntry):
    part: str | None  # the heading or `^block` that was asked for
    text: str
    parts: list[str]  # all that can be asked for


class Backlink(TypedDict):
    source: str
    line: int
    link: str
    context: str


class BrokenLink(TypedDict):
    source: str
    line: int
    link: str
    missing: Literal["note", "attachment", "heading", "block"]


class GraphNode(TypedDict):
    id: str  # a note's slug, or the name that a missing one is linked by
    title: str
    tags: list[str]
    exists: bool


class GraphEdge(TypedDict):
    source: str
    target: str
    count: int


class KnowledgeGraph(TypedDict):
    nodes: list[GraphNode]
    edges: list[GraphEdge]


class VaultReport(TypedDict):
    notes: int
    links: int
    written: list[str]  # the generated pages that changed
    broken: list[BrokenLink]
    problems: list[str]


class NoteOperations:
    @served_by("md_reader", reads=True)
    def get_hot(self) -> str:
        """The text of hot.md."""

    @served_by("md_reader", reads=True)
    def get_session_file(self) -> str:
        """The text of session.md."""

    @served_by("md_reader", reads=True)
    def get_warm(self, slug: PathText) -> str:
        """The text of projects/SLUG.md."""

    @served_by("md_reader", reads=True)
    def get_knowledge(self, slug: PathText) -> str:
        """The text of knowledge/SLUG.md."""

    @served_by("md_reader", reads=True)
    def list_knowledge(
        self, words: Name | None = None, *, tag: Name | None = None, folder: PathText | None = None
    ) -> list[NoteEntry]:
        """The notes in knowledge/, with their titles, tags and links.

        words: Only notes with all these words in their slug, title, description, aliases or tags.
        tag: Only notes with this tag, or one nested under it.
        folder: Only notes in this subfolder.
        """

    @served_by("md_reader", reads=True)
    def read_knowledge(self, name: PathText, *, redact: bool = False) -> NoteText:
        """A note by its slug, title or alias, with its backlinks. NAME#Heading or NAME#^block gives just that part.

        redact: Leave out secrets and what is marked <private>.
        """

    @served_by("md_reader", reads=True)
    def knowledge_backlinks(self, name: PathText) -> list[Backlink]:
        """The links to a note, or to NAME#Heading or NAME#^block, each with the line that holds it."""

    @served_by("md_reader", reads=True)
    def knowledge_broken_links(self) -> list[BrokenLink]:
        """The links to a note, attachment, heading or block that does not exist."""

    @served_by("md_reader", reads=True)
    def knowledge_graph(self, *, missing: bool = False) -> KnowledgeGraph:
        """Every note as a node, and an edge from each to those that it links to.

        missing: Include the notes that are linked to but do not exist.
        """

    @served_by("md_reader", creates_project=False)
    def rebuild_knowledge(self) -> VaultReport:
        """Read every note again, bring MANIFEST.md and GRAPH.md up to date, and report what is wrong."""

    @served_by("md_writer")
    def write_warm(self, slug: PathText, text: Markdown, *, overwrite: bool = False) -> str:
        """Write projects/SLUG.md, keeping lines that were added by hand, and give its new text.

        overwrite: Drop the lines that were added by hand too.
        """

    @served_by("md_writer", creates_project=False)
    def write_knowledge(self, slug: PathText, text: Markdown, *, overwrite: bool = False) -> str:
        """Write knowledge/SLUG.md, keeping lines that were added by hand, and give its new text.

        overwrite: Drop the lines that were added by hand too.
        """

    @served_by("md_indexer", creates_project=False)
    def reindex(self) -> IndexReport:
        """Read every Markdown and directive file into the index again."""

    @served_by("subconscious", reads=True)
    def watched_folders(self) -> list[str]:
        """The folders in which edits are noticed."""
