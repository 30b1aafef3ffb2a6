"""Runs the scenarios that are named, or all, and exits with 1 if one fails."""

import argparse
import inspect
import random
import signal
import sys
import textwrap

from faults import (
    clock,
    crashes,
    folder_deleted,
    full_disk,
    harness,
    kills,
    limits,
    read_only,
    restores,
    soak,
    sockets_deleted,
    stalls,
    update,
)

SCENARIOS: dict[str, harness.Scenario] = {
    "kills": kills.run,
    "crashes": crashes.run,
    "full-disk": full_disk.run,
    "read-only": read_only.run,
    "sockets-deleted": sockets_deleted.run,
    "folder-deleted": folder_deleted.run,
    "clock": clock.run,
    "stalls": stalls.run,
    "update": update.run,
    "restores": restores.run,
    "limits": limits.run,
    "soak": soak.run,
    "soak-model": soak.run_with_model,
}
SHORT_SEED = 1


def _described(name: str) -> str:
    scenario = SCENARIOS[name]
    summary = (inspect.getmodule(scenario).__doc__ or "").partition("\n")[0]
    if scenario is soak.run_with_model:  # it shares its module
        summary = "The soak, with the embedding model loaded."
    return textwrap.fill(summary, 120, initial_indent=f"  {name:<17}", subsequent_indent=" " * 19)


def main() -> int:
    parser = argparse.ArgumentParser(
        "scripts/faults",
        description=__doc__,
        epilog="\n".join(["scenarios:", *map(_described, SCENARIOS)]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--short", action="store_true", help=f"smaller, and with seed {SHORT_SEED} by default")
    parser.add_argument("--seed", type=int, metavar="N", help="repeat the random choices of an earlier run")
    parser.add_argument("names", nargs="*", metavar="NAME", help="a scenario from the list below")
    options = parser.parse_args()
    if unknown := set(options.names) - SCENARIOS.keys():
        parser.error(f"No scenario is called {', '.join(sorted(unknown))}. There are: {', '.join(SCENARIOS)}.")
    seed = options.seed if options.seed is not None else SHORT_SEED if options.short else random.randrange(10**6)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up

    print(f"Seed {seed}, {'short' if options.short else 'full'} form\n\n{harness.HEADING}", flush=True)
    names, held = options.names or list(SCENARIOS), 0
    for name in names:
        row = harness.run(name, SCENARIOS[name], short=options.short, seed=seed)
        print(row, flush=True)
        held += row.verdict == harness.PASSED
    print(f"\n{held} of {len(names)} held")
    return int(held < len(names))


if __name__ == "__main__":
    sys.exit(main())
