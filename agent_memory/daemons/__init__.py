"""The sixteen daemons, by their public names. Each file only wires features to a socket."""

from agent_memory.daemons import (
    agent_coord,
    agent_msgqueue,
    agent_taskqueue,
    context_pressure,
    context_recall,
    git_watcher,
    lesson_engine,
    loop_detector,
    md_indexer,
    md_reader,
    md_writer,
    memory_sync,
    pg_broadcast,
    session_briefing,
    session_journal,
    subconscious,
)

WIRING = (
    md_reader.wire,
    md_writer.wire,
    md_indexer.wire,
    context_recall.wire,
    subconscious.wire,
    lesson_engine.wire,
    session_journal.wire,
    memory_sync.wire,
    session_briefing.wire,
    agent_coord.wire,
    agent_taskqueue.wire,
    pg_broadcast.wire,
    loop_detector.wire,
    git_watcher.wire,
    context_pressure.wire,
    agent_msgqueue.wire,
)
