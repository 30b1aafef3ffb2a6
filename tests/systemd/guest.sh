#!/usr/bin/env bash
# What scripts/test-systemd runs inside its guest. It installs into the real HOME, so never run it anywhere else.
set -euo pipefail
[[ $USER == tester && -d /opt/atlas ]] || { echo "This runs only in the guest of scripts/test-systemd." >&2; exit 1; }
export XDG_RUNTIME_DIR=/run/user/1000 PIP_NO_INDEX=1 PIP_FIND_LINKS=/opt/wheels PATH=$HOME/.local/bin:$PATH
export SYSTEMD_PAGER='' SYSTEMD_COLORS=0
unit=agent-memory-daemon
trap 'echo "FAILED at line $LINENO: $BASH_COMMAND"; journalctl --user -u $unit -n 40; sleep 2' ERR

property() { systemctl --user show --property "$1" --value $unit; }
says() { grep -- "$1" <<<"$(cat)"; }
replaces() {
    for _ in $(seq 150); do
        [[ $(property ActiveState) == active && $(property MainPID) != "$1" ]] && return
        sleep 1
    done
    return 1
}

echo "STEP install, then delete the clone"
cp -r /opt/atlas ~/clone
AGENT_LOOP_THRESHOLD=5 bash ~/clone/install.sh | tee ~/install.log
says "running under systemd" <~/install.log
rm -rf ~/clone
[[ $(systemctl --user is-enabled $unit) == enabled && $(property Type) == notify ]]
agent-memory status | says "^pid *$(property MainPID)$"
python3 ~/.gemini/memory/config.py | says "AGENT_LOOP_THRESHOLD.*config.env *5"
agent-memory doctor
systemctl --user status $unit | says "16 of 16 daemons running"

echo "STEP a lesson, a session state and a commit outlive SIGKILL"
git init -q ~/app
cd ~/app
git -c user.name=Tester -c user.email=tester@example.invalid commit -q --allow-empty -m "Teach the parser about tabs"
python3 ~/.gemini/memory/git_watcher.py --watch .
agent-memory lesson "Run the migrations first"
agent-memory session write "Halfway through the parser"
pid=$(property MainPID)
kill -KILL "$pid"
replaces "$pid"
[[ $(property NRestarts) == 1 ]]
python3 ~/.gemini/memory/agent_memory_api.py context | tee ~/brief
for words in "Run the migrations first" "Halfway through the parser" "Teach the parser"; do says "$words" <~/brief; done

echo "STEP the watchdog replaces a frozen service"
pid=$(property MainPID)
kill -STOP "$pid"
replaces "$pid"
journalctl --user -u $unit | says "Watchdog timeout"

echo "STEP a client starts the unit, not a second service"
agent-memory stop
[[ $(property ActiveState) == inactive ]]
printf '\xff' >~/.gemini/memory/knowledge/latin.md
status=$(agent-memory status)
says "^pid *$(property MainPID)$" <<<"$status"

echo "STEP the journal names the daemon and knows the level"
agent-memory reindex || true
sleep 3
journalctl --user -u $unit | says "orchestrator: Atlas .* is ready"
journalctl --user -u $unit -p warning | says "md_indexer: knowledge/latin.md is not indexed"
says "md_indexer" <~/.cortexdb/memory-daemon.log
rm ~/.gemini/memory/knowledge/latin.md
journalctl --user -u $unit

echo "STEP a store that is lost comes back, and a restore goes through the unit"
agent-memory backup | says "backup.key"
agent-memory stop
rm -r ~/.cortexdb
systemctl --user start $unit
agent-memory context | tee ~/brief
for words in "was missing" "Run the migrations first"; do says "$words" <~/brief; done
agent-memory lesson "Written after the backup"
agent-memory restore --yes
agent-memory status | says "^pid *$(property MainPID)$"
agent-memory recall "written after" | says "Nothing matches"

echo "STEP update"
pid=$(property MainPID)
agent-memory update /opt/atlas
replaces "$pid"
agent-memory recall migrations | says "Run the migrations first"

echo "STEP uninstall keeps the data"
pid=$(property MainPID)
bash /opt/atlas/install.sh --uninstall
[[ ! -e /proc/$pid && ! -L ~/.local/bin/agent-memory && $(property LoadState) == not-found ]]
[[ -s ~/.cortexdb/agent_system.db ]]
says "Run the migrations first" <~/.gemini/memory/hot.md

echo "ALL STEPS PASSED"
sleep 2 # for the console
