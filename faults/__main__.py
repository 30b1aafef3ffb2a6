"""Runs the scenarios that are named, or all, and exits with 1 if one fails."""

import argparse
import random
import signal
import sys

from faults import (
    clock,
    crashes,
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
    "clock": clock.run,
    "stalls": stalls.run,
    "update": update.run,
    "restores": restores.run,
    "limits": limits.run,
    "soak": soak.run,
    "soak-model": soak.run_with_model,
}
SHORT_SEED = 1


def main() -> int:
    parser = argparse.ArgumentParser("scripts/faults", description=__doc__)
    parser.add_argument("--short", action="store_true", help=f"smaller, and with seed {SHORT_SEED} by default")
    parser.add_argument("--seed", type=int, metavar="N", help="repeat the random choices of an earlier run")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SCENARIOS))
    options = parser.parse_args()
    if unknown := set(options.names) - SCENARIOS.keys():
        parser.error(f"No scenario is called {', '.join(sorted(unknown))}. There are: {', '.join(SCENARIOS)}.")
    seed = options.seed if options.seed is not None else SHORT_SEED if options.short else random.randrange(10**6)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up

    print(f"Seed {seed}, {'short' if options.short else 'full'} form\n\n{harness.HEADING}", flush=True)
    failed = False
    for name in options.names or SCENARIOS:
        row = harness.run(name, SCENARIOS[name], short=options.short, seed=seed)
        print(row, flush=True)
        failed |= row.verdict == harness.FAILED
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
