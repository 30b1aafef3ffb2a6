#!/usr/bin/env bash
# Installs Atlas for this user. The work is done by agent_memory/install, once a Python that can run it is found.
set -euo pipefail

usage() {
    cat <<'USAGE'
Usage: bash install.sh [--verify | --update | --uninstall] [--no-connect]

  (no option)   Install Atlas, start it, test it and connect the agent clients that are found. Safe to run again.
  --verify      Check the installation and run the self-test.
  --update      Install this checkout. If that fails, the old version keeps running.
  --uninstall   Disconnect the clients, stop Atlas and remove the program. All data is kept.
  --no-connect  Install or update, but leave the agent clients as they are.

PYTHON=/path/to/python3 chooses the interpreter.
USAGE
}

fail() {
    echo "Error: $*" >&2
    exit 1
}

case "$#:$*" in
    0: | 1:--update | 1:--no-connect | "2:--update --no-connect" | "2:--no-connect --update") action=install ;;
    1:--verify) action=verify ;;
    1:--uninstall) action=uninstall ;;
    1:--help | 1:-h) usage; exit 0 ;;
    *) usage >&2; exit 2 ;;
esac

[[ $OSTYPE == linux* ]] || fail "Atlas runs on Linux, WSL included. Use a Linux container or virtual machine."

python=
candidates=(python3 python3.{16..11} python)
[[ -z ${PYTHON-} ]] || candidates=("$PYTHON")
for limit in 15 99; do  # first one that ONNX Runtime is built for, since search by meaning needs it
    for candidate in "${candidates[@]}"; do
        if "$candidate" -c "import sys; sys.exit(not (3, 11) <= sys.version_info < (3, $limit))" >/dev/null 2>&1; then
            python=$candidate
            break 2
        fi
    done
done
[[ -n $python ]] || fail "Atlas needs Python 3.11 or later, and found none (tried: ${candidates[*]})." \
    "Install it, for example with 'sudo apt install python3 python3-venv', or set PYTHON to its path."

[[ ${BASH_SOURCE[0]} == */* ]] && here=${BASH_SOURCE[0]%/*} || here=.
checkout=$(CDPATH='' cd -- "$here" && pwd -P)
exec "$python" -I -B -c '
import sys
sys.path.insert(0, sys.argv[2])
from agent_memory.install.bootstrap import main
main(*sys.argv[1:])' "$action" "$checkout" "$@"
