"""Runs the benchmarks that are named, or all, and exits with 1 if a figure misses its target or a benchmark breaks."""

import argparse
import compileall
import sys
from functools import partial
from pathlib import Path

import agent_memory
import cortexdb
from agent_memory import config
from benchmarks import (
    backups,
    consolidation,
    dashboard,
    embedding,
    hooks,
    languages,
    lessons,
    mcp,
    prompts,
    recall,
    redaction,
    scale,
    service,
    team_large,
    team_memory,
    team_tasks,
    vault,
)
from benchmarks.figures import Benchmark, report
from benchmarks.replay.scores import replay


def _benchmarks(options: argparse.Namespace) -> dict[str, Benchmark]:
    def sets(suffix: str) -> list[Path]:
        return [path for path in options.sets if path.suffix == suffix]

    model = config.NO_MODEL if options.keyword else options.model
    return {
        "record_call": service.record_call,
        "remember": service.remember,
        "context": service.context,
        "start": service.start,
        "commits": service.commits,
        "idle": service.idle,
        "hook_at_tool": hooks.hook_at_tool,
        "hook_at_start": hooks.hook_at_start,
        "mcp": mcp.mcp,
        "lessons": partial(lessons.lessons, sets(".jsonl"), misses=options.misses),
        "recall": partial(recall.recall, options.data, keyword=options.keyword, ablate=options.ablate),
        "prompts": partial(prompts.prompts, sets(".json"), keyword=options.keyword),
        "replay": partial(replay, options.labels, options.conversations, dict(options.repository), options.log, model),
        "languages": partial(languages.languages, options.faq, model),
        "secrets": redaction.secrets,
        "harmless_words": partial(redaction.harmless_words, options.conversations),
        "embedding": embedding.embedding,
        "consolidation": consolidation.consolidation,
        "vault": vault.vault,
        "backup": backups.backup,
        "dashboard": dashboard.dashboard,
        "team_recall": team_memory.team_recall,
        "team_joining": team_memory.team_joining,
        "team_tasks": team_tasks.team_tasks,
        "team_large": partial(team_large.team_large, options.members),
        "scale": partial(scale.scale, options.keep),
    }


def _named_folder(argument: str) -> tuple[str, Path]:
    name, _, folder = argument.partition("=")
    if not folder or not Path(folder).expanduser().is_dir():
        raise argparse.ArgumentTypeError(f"{argument} is not a name, an equals sign and a folder that exists.")
    return name, Path(folder).expanduser()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="recall: a labelled set, or a folder of them")
    parser.add_argument("--conversations", type=Path, metavar="FOLDER", help="replay and harmless_words: event files")
    parser.add_argument("--labels", type=Path, metavar="FOLDER", help="replay: sources.json and questions/")
    parser.add_argument(
        "--repository",
        type=_named_folder,
        action="append",
        default=[],
        metavar="NAME=FOLDER",
        help="replay: a clone of a repository that sources.json names; once for each",
    )
    parser.add_argument(
        "--log", type=Path, default="build/replay", metavar="FOLDER", help="replay: where its logs go (%(default)s)"
    )
    parser.add_argument(
        "--faq", type=Path, default="/usr/share/doc/debian/FAQ", metavar="FOLDER", help="languages: the Debian FAQ"
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="scale: keep its stores there, or use them again")
    parser.add_argument("--members", type=int, default=team_large.MEMBERS, metavar="N", help="team_large: its size")
    parser.add_argument(
        "--sets",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE",
        help="lessons (.jsonl) and prompts (.json): these in place of the held-out sets, with no targets",
    )
    parser.add_argument("--misses", action="store_true", help="lessons: list each wrong answer in --sets")
    search = parser.add_mutually_exclusive_group()
    search.add_argument("--keyword", action="store_true", help="recall, prompts, replay and languages: use no model")
    search.add_argument("--model", default=config.DEFAULT_MODEL, help="replay and languages: a hub name or a folder")
    search.add_argument("--ablate", action="store_true", help="recall: take out each signal in turn")
    parser.epilog = f"The names: {', '.join(_benchmarks(parser.parse_args([])))}."
    return parser


def main() -> int:
    parser = _parser()
    options = parser.parse_intermixed_args()
    benchmarks = _benchmarks(options)
    if unknown := [name for name in options.names if name not in benchmarks]:
        parser.error(f"No benchmark is called {', '.join(unknown)}. {parser.epilog}")
    if options.members < 2:
        parser.error("--members needs 2 or more: a writer, and someone to read.")
    if options.data and not options.data.is_dir():
        parser.error(f"--data needs a folder, and {options.data} is not one.")
    if options.conversations and not any(options.conversations.glob("*.jsonl")):
        parser.error(f"--conversations needs a folder of .jsonl files, and {options.conversations} has none.")
    if unusable := [path for path in options.sets if not path.is_file() or path.suffix not in (".json", ".jsonl")]:
        parser.error(f"--sets takes .json and .jsonl files, and {unusable[0]} is not one. Put names before it.")
    if options.misses and not any(path.suffix == ".jsonl" for path in options.sets):
        parser.error("--misses needs --sets FILE.jsonl: a set whose misses have been read is held out no more.")
    for package in (agent_memory, cortexdb):  # as an install does
        compileall.compile_dir(Path(package.__path__[0]), quiet=1)
    return 0 if report({name: benchmarks[name] for name in options.names or benchmarks}) else 1


if __name__ == "__main__":
    sys.exit(main())
