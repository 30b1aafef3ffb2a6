"""Every top-level command: the module that defines it, and where the help lists it.

A command's module is imported only when it runs, which keeps each one quick to start.
"""

from typing import NamedTuple


class Section(NamedTuple):
    heading: str
    module: str  # in this package
    commands: str


class Topic(NamedTuple):
    summary: str
    sections: tuple[Section, ...]


EVERYDAY = {
    "context": "Show the brief that an agent gets in this project.",
    "recall": "Search what is remembered.",
    "remember": "Store a fact.",
    "lesson": "Store a rule, which agents hear when it applies.",
    "forget": "Erase a memory.",
    "timeline": "Show what a conversation did, and what Atlas told it.",
    "dashboard": "See and steer agents and memory in a browser.",
    "doctor": "Name what is wrong, and the command that fixes it.",
}

TOPICS = {
    "memory": Topic(
        "Memories, lessons, digests, notes and upkeep.",
        (
            Section("Finding", "recall", "context recall recall-for digest"),
            Section("Storing", "memory", "remember lesson decide remember-many session"),
            Section("Reading and changing", "memory", "list get history revise mute lessons lessons-for"),
            Section("Passages of conversations", "passages", "read-around share-passage"),
            Section("Forgetting", "forgetting", "forget forget-conversation erase"),
            Section("Markdown files", "notes", "hot warm knowledge reindex folders"),
            Section("Upkeep", "consolidation", "consolidate"),
        ),
    ),
    "agents": Topic(
        "Who is here, claims, mail, tasks, pauses and handoffs.",
        (
            Section("Presence and claims", "coordination", "whoami who presence leave claim release claims"),
            Section("Mail and events", "coordination", "msg send publish events"),
            Section("Tasks", "tasks", "task work"),
            Section(
                "Watching and steering", "steering", "timeline dashboard pause resume handoff notify loop pressure"
            ),
        ),
    ),
    "data": Topic(
        "Projects, teams, imports, exports and backups.",
        (
            Section("Projects", "repositories", "projects git git-watcher directive-indexer"),
            Section("Team", "team", "team"),
            Section("Between stores", "transfer", "import export drain"),
            Section("Backups", "backups", "backup backups restore purge"),
        ),
    ),
    "setup": Topic(
        "Installing, agent clients, settings and the service.",
        (
            Section("Installation", "setup", "install update uninstall connect disconnect completion"),
            Section("Service", "service", "status ping doctor self-test config start stop restart serve"),
            Section("For agent clients to run", "serving", "hook mcp"),
        ),
    ),
}

MODULES = {
    command: section.module
    for topic in TOPICS.values()
    for section in topic.sections
    for command in section.commands.split()
} | {"help": "help"}
