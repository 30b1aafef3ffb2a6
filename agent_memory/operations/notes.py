"""The Markdown files."""

from agent_memory import results
from agent_memory.arguments import Markdown, Name, PathText
from agent_memory.operations.declaring import served_by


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
    ) -> list[results.NoteEntry]:
        """The notes in knowledge/, with their titles, tags and links.

        words: Only notes with all these words in their slug, title, description, aliases or tags.
        tag: Only notes with this tag, or one nested under it.
        folder: Only notes in this subfolder.
        """

    @served_by("md_reader", reads=True)
    def read_knowledge(self, name: PathText, *, redact: bool = False) -> results.NoteText:
        """A note by its slug, title or alias, with its backlinks. NAME#Heading or NAME#^block gives just that part.

        redact: Leave out secrets and what is marked <private>.
        """

    @served_by("md_reader", reads=True)
    def knowledge_backlinks(self, name: PathText) -> list[results.Backlink]:
        """The links to a note, or to NAME#Heading or NAME#^block, each with the line that holds it."""

    @served_by("md_reader", reads=True)
    def knowledge_broken_links(self) -> list[results.BrokenLink]:
        """The links to a note, attachment, heading or block that does not exist."""

    @served_by("md_reader", reads=True)
    def knowledge_graph(self, *, missing: bool = False) -> results.KnowledgeGraph:
        """Every note as a node, and an edge from each to those that it links to.

        missing: Include the notes that are linked to but do not exist.
        """

    @served_by("md_reader")
    def rebuild_knowledge(self) -> results.VaultReport:
        """Read every note again, bring MANIFEST.md and GRAPH.md up to date, and report what is wrong."""

    @served_by("md_writer")
    def write_warm(self, slug: PathText, text: Markdown, *, overwrite: bool = False) -> str:
        """Write projects/SLUG.md, keeping lines that were added by hand, and give its new text.

        overwrite: Drop the lines that were added by hand too.
        """

    @served_by("md_writer")
    def write_knowledge(self, slug: PathText, text: Markdown, *, overwrite: bool = False) -> str:
        """Write knowledge/SLUG.md, keeping lines that were added by hand, and give its new text.

        overwrite: Drop the lines that were added by hand too.
        """

    @served_by("md_indexer")
    def reindex(self) -> results.IndexReport:
        """Read every Markdown and directive file into the index again."""

    @served_by("subconscious", reads=True)
    def watched_folders(self) -> list[str]:
        """The folders in which edits are noticed."""
