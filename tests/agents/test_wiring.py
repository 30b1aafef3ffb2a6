"""Connecting and disconnecting, as seen in the clients' files."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_memory import config
from agent_memory.agents.wiring import skills
from agent_memory.agents.wiring.json_text import JsonText
from agent_memory.install import connections, doctor
from tests.support.commands import run

ALL = ("claude-code", "gemini", "codex", "cursor")
CLAUDE, GEMINI, TOML = ".claude/settings.json", ".gemini/settings.json", ".codex/config.toml"
THEIR_GROUP = {"matcher": "Bash", "hooks": [{"type": "command", "command": "lint // é"}]}
THEIRS = {"z": 1.50, "hooks": {"SessionStart": [THEIR_GROUP]}, "mcpServers": {"db": {"command": "db"}}, "a": None}
COMMENTED = """// mine
{
  /* "hooks": {} */
  "url": "https://example.invalid/*", // a URL
  "hooks": {
    "AfterTool": [
      // none yet
    ],
    "BeforeTool": [
      {"hooks": [{"type": "command", "command": "x"}]} // last, with no comma
    ]
  } // end
}
"""
THEIR_TOML = '# mine\nmodel = "o"  # why\n\n[mcp_servers.db]\ncommand = "db"\n\n# about the TUI\n[tui]\nx = 1\n'


@pytest.fixture(autouse=True)
def no_client_on_the_path(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home / "bin"))


def states(*arguments, status=0):
    return {row["client"]: row["state"] for row in json.loads(run(*arguments, "--json", status=status))}


def put(name, text):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def load(name):
    return json.loads((Path.home() / name).read_bytes())


def tree(*, everything=False):
    own = () if everything else (".local", ".config", ".gemini/memory")
    paths = {str(path.relative_to(Path.home())): path for path in Path.home().rglob("*")}
    return {n: p.is_file() and p.read_bytes() for n, p in paths.items() if not n.startswith(own) and n != ".gemini"}


def finding(client):
    return next(found for found in doctor.examine() if found.check == client)


def test_each_client_gets_its_own_shape_and_units_and_nothing_is_left_after(home):
    assert states("connect", *ALL) == dict.fromkeys(ALL, "connected")
    assert load(CLAUDE)["hooks"]["PostToolBatch"][0]["hooks"][0]["timeout"] == 5
    assert load(GEMINI)["hooks"]["BeforeTool"][0]["hooks"][0]["timeout"] == 5000
    assert load(".codex/hooks.json")["hooks"]["SessionEnd"][0]["hooks"][0]["timeout"] == 3
    assert load(".cursor/hooks.json")["version"] == 1
    assert set(load(".cursor/hooks.json")["hooks"]["stop"][0]) == {"command", "timeout"}
    assert all("atlas" in load(name)["mcpServers"] for name in (".claude.json", GEMINI, ".cursor/mcp.json"))
    codex = tomllib.loads((home / TOML).read_text())
    assert list(codex) == ["mcp_servers"]
    assert set(codex["mcp_servers"]["atlas"]) == {"command", "args", "env_vars"}  # and so no approval
    assert "AGENT_NAME" in codex["mcp_servers"]["atlas"]["env_vars"]
    assert len(list(home.glob(".*/skills/atlas-*/SKILL.md"))) == 20
    assert states("disconnect") == dict.fromkeys(ALL, "disconnected")
    assert tree() == {}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((CLAUDE, json.dumps(THEIRS, indent=indent, ensure_ascii=False)) for indent in (None, 2, 4, "\t")),
        (CLAUDE, "\ufeff" + json.dumps(THEIRS, indent=2).replace("\n", "\r\n") + "\r\n"),
        (CLAUDE, "{}"),
        (CLAUDE, '{"hooks": {"Stop": []}}'),
        (CLAUDE, '{"hooks": 1, "hooks": {}}'),
        (".claude.json", '{\n  "mcpServers": {},\n  "n": 1e400\n}'),
        (".cursor/hooks.json", '{\n  "version": 1\n}\n'),
        (".cursor/hooks.json", '{"version": 1, "hooks": {"stop": [{"command": "x"}]}}'),
        (GEMINI, COMMENTED),
        (GEMINI, COMMENTED.replace("\n", "\r\n")),
        (GEMINI, '{"hooks": {"disabled": ["x"], "enabled": true}}'),
        (TOML, THEIR_TOML),
        (TOML, "\ufeff" + THEIR_TOML.replace("\n", "\r\n")),
        (TOML, ""),
        (TOML, "[mcp_servers]\n"),
        (TOML, 'mcp_servers.db.command = "db"\n'),
        (TOML, 'mcp_servers = {db = {command = "db"}}\n'),
    ],
)
def test_connecting_twice_and_disconnecting_gives_the_same_bytes_back(name, text):
    path = put(name, text)
    before = tree()
    run("connect", *ALL)
    connected = tree(everything=True)
    assert b"agent_memory_" in path.read_bytes()
    assert "\r" not in text or b"\n" not in path.read_bytes().replace(b"\r\n", b"")
    assert states("connect", *ALL) == dict.fromkeys(ALL, "already connected")
    assert tree(everything=True) == connected
    run("disconnect")
    assert tree() == before


def test_ours_are_appended_and_stay_in_place_when_the_command_changes(home, monkeypatch):
    put(CLAUDE, json.dumps(THEIRS))
    run("connect")
    settings = load(CLAUDE)
    groups = settings["hooks"]["SessionStart"]
    groups.append(THEIR_GROUP)
    groups[1]["hooks"][0]["timeout"] = 9
    groups[1]["hooks"].append({"command": "beside ours"})
    put(CLAUDE, json.dumps(settings))
    monkeypatch.setenv("AGENT_MEMORY_DIR", str(home / "it's moved"))
    run("connect")
    first, ours, last = load(CLAUDE)["hooks"]["SessionStart"]
    assert first == last == THEIR_GROUP
    assert "s moved" in ours["hooks"][0]["command"]
    assert ours["hooks"][0]["timeout"] == 9
    assert "s moved" in (home / ".config/agent-memory/config.env").read_text()
    run("disconnect")
    assert load(CLAUDE)["hooks"] == {"SessionStart": [first, {"hooks": [{"command": "beside ours"}]}, last]}


def test_what_the_user_adds_in_and_after_our_table_survives(home, monkeypatch):
    path = put(TOML, THEIR_TOML)
    run("connect")
    later = '\n# trusted by me\n[hooks.state."a:0:0"]\ntrusted_hash = "x"\n'
    own = '# mine too\nenabled = true\n\n[mcp_servers.atlas.env]\nA = "b"\n'
    path.write_text(path.read_text().replace('"AGENT_NAME"', '"MINE"') + own + later)
    monkeypatch.setenv("AGENT_MEMORY_DIR", str(home / "moved"))
    run("connect")
    entry = tomllib.loads(path.read_text())["mcp_servers"]["atlas"]
    assert (entry["enabled"], entry["env"], entry["env_vars"][-2:]) == (True, {"A": "b"}, ["MINE", "AGENT_NAME"])
    assert "moved" in entry["args"][0]
    run("disconnect")
    assert path.read_text() == THEIR_TOML + "# mine too\n" + later


def test_a_comment_inside_our_entry_is_kept(home):
    run("connect", "gemini")
    path = home / GEMINI
    path.write_text(path.read_text().replace('"timeout": 5000', '"timeout": 5000 // enough?', 1))
    run("disconnect")
    assert "// enough?" in path.read_text()
    assert JsonText(path.read_text(), comments=True).data == {}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        *((CLAUDE, text) for text in ('{"a": 1,}', "[]", "null", '{"hooks": []}', '{"hooks": null}', "{} // no")),
        (CLAUDE, '{"hooks": {"Stop": {}}}'),
        (CLAUDE, "{}".encode("utf-16")),
        (".claude.json", '{"mcpServers": []}'),
        (".claude.json", '{"mcpServers": {"atlas": {"command": "mongodb-mcp"}}}'),
        (TOML, "[open"),
        (TOML, "mcp_servers = 3"),
    ],
)
def test_a_file_that_cannot_be_edited_is_named_and_the_other_clients_go_on(name, data):
    path = put(name, data)
    before = tree()
    assert f"{path} is left as it is" in run("connect", "codex" if name == TOML else "claude-code", status=1)
    assert tree() == before
    assert list(states("connect", *ALL, status=1).values()).count("connected") == 3
    assert tree()[name] == before[name]


def test_disconnect_cleans_the_files_that_it_can(home):
    run("connect", "codex")
    put(".codex/hooks.json", "{")
    assert "hooks.json is left as it is" in run("disconnect", status=1)
    assert not (home / TOML).exists()


def test_a_server_that_the_user_set_up_by_hand_is_theirs():
    text = '{"mcpServers": {"atlas": {"command": "agent-memory", "args": ["mcp"]}}}'
    path = put(".claude.json", text)
    for command in ("connect", "disconnect"):
        run(command)
        assert path.read_text() == text


def test_a_symlink_and_a_mode_are_kept(home):
    target = put("dotfiles/claude.json", '{"a": 1}')
    target.chmod(0o640)
    (home / ".claude").mkdir()
    (home / CLAUDE).symlink_to(target)
    run("connect")
    assert "hooks" in load(target)
    run("disconnect")
    assert ((home / CLAUDE).readlink(), target.stat().st_mode & 0o777) == (target, 0o640)


def test_a_dry_run_shows_a_diff_and_writes_nothing():
    put(TOML, THEIR_TOML)
    before = tree(everything=True)
    assert "+[mcp_servers.atlas]" in run("connect", "--dry-run")
    assert tree(everything=True) == before
    run("connect")
    before = tree(everything=True)
    assert "-[mcp_servers.atlas]" in run("disconnect", "--dry-run")
    assert tree(everything=True) == before


def test_clients_are_found_by_program_or_settings_but_not_by_our_memory_folder():
    put(".gemini/memory/hot.md", "")
    assert "No agent client was found" in run("connect")
    put("bin/codex", "").chmod(0o755)
    put(".claude.json", "{}")
    assert list(states("connect")) == ["claude-code", "codex"]


def test_moved_settings_are_connected_and_found_again_without_the_variables(home, monkeypatch):
    with monkeypatch.context() as patch:
        for variable, folder in {"CLAUDE_CONFIG_DIR": "a", "CODEX_HOME": "b", "GEMINI_CLI_HOME": "c"}.items():
            patch.setenv(variable, str(home / folder))
        run("connect", *ALL[:3])
    assert {"a/settings.json", "a/.claude.json", "b/config.toml", "c/.gemini/settings.json"} <= set(tree())
    run("disconnect")
    assert not any(tree().values())


def test_an_edited_skill_is_kept_and_an_older_one_is_renewed(home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(skills._SKILLS, "atlas-save", ("Old.", "Older."))
        run("connect", "cursor")
    edited = home / ".cursor/skills/atlas-recall/SKILL.md"
    edited.write_text(edited.read_text().replace("briefly", "in verse"))
    run("connect")
    assert "Older." not in (home / ".cursor/skills/atlas-save/SKILL.md").read_text()
    assert "was edited" in run("disconnect")
    assert list(home.rglob("SKILL.md")) == [edited]
    assert "in verse" in edited.read_text()


def test_the_commands_work_from_an_awkward_folder_and_the_hook_succeeds_once_atlas_is_gone(home, monkeypatch):
    memory = home / "it's $my 記憶"
    monkeypatch.setenv("AGENT_MEMORY_DIR", str(memory))
    run("connect", "gemini")
    server = load(GEMINI)["mcpServers"]["atlas"]
    assert server["command"] == os.path.realpath(sys.executable)
    assert b"Atlas" in subprocess.check_output([server["command"], server["args"][0], "--version"])
    command = load(GEMINI)["hooks"]["BeforeTool"][0]["hooks"][0]["command"]
    (memory / "agent_memory_hook.py").write_text("import sys; print(sys.argv[1])")
    assert subprocess.check_output(command, shell=True) == b"gemini\n"
    (memory / "agent_memory_hook.py").unlink()
    assert subprocess.check_output(command, shell=True, stderr=subprocess.STDOUT) == b"{}\n"


def test_an_update_undoes_no_choice_of_the_users():
    def install(wanted=True):
        return "\n".join(connections.on_install(config.load(), wanted=wanted))

    for name, text in {CLAUDE: "{}", GEMINI: "{", TOML: "", ".cursor/mcp.json": "{}"}.items():
        put(name, text)
    said = install()
    assert all(words in said for words in ("Claude Code: connected", "Gemini CLI: failed", "/hooks"))
    run("disconnect", "codex")
    put(CLAUDE, "{}")
    install(wanted=False)
    put(GEMINI, "{}")
    before = tree()
    assert install().count("left disconnected") == 3
    assert tree() == before
    run("connect", "codex")
    assert "Codex: already connected" in install()


def test_uninstalling_disconnects_with_the_standard_library_alone():
    put(TOML, THEIR_TOML)
    before = tree()
    run("connect", *ALL)
    code = "from agent_memory.install.bootstrap import main; main('uninstall', '')"
    subprocess.run([sys.executable, "-S", "-c", code], cwd=Path(__file__).parents[2], check=True)
    assert tree() == before
    assert list(Path.home().rglob("*.py")) == []


def test_doctor_follows_a_client_from_found_to_firing_to_broken(home, service, monkeypatch):
    fired, api = {}, service.api()
    monkeypatch.setattr(doctor, "_ask_the_service", lambda settings: ({}, {**api.status(), "hooks": fired}))
    put(TOML, "")
    assert finding("codex")[1:] == ("note", "Not connected. Run `agent-memory connect codex`.")
    run("connect")
    assert "never fired. Start `codex`, type /hooks" in finding("codex").message
    fired["codex"] = "2030-06-15T12:00:00+00:00"
    assert "last fired 2030-06-1" in finding("codex").message
    (home / ".gemini/memory/agent_memory_hook.py").unlink()
    assert finding("codex").level == "problem"
    run("connect", "codex")
    assert finding("codex").level == "ok"


leaves = st.integers() | st.text('a/*"\\,]')
values = st.recursive(leaves, lambda v: st.lists(v) | st.dictionaries(st.text("ab"), v), max_leaves=4)
gaps = st.sampled_from(["", " ", "\n", "\r\n\t", " // c,}\n", '/* c" */', "\n  // c\n  "])


@pytest.mark.slow
@given(st.dictionaries(st.text("abc"), values, min_size=1), st.data())
def test_an_edit_changes_one_member_and_loses_no_comment(members, data):
    text = "".join(data.draw(gaps) + token for token in _tokens(members)) + data.draw(gaps)
    document = JsonText(text, comments=True)
    document.put(("new", "deep"), [1])
    assert document.data == {**members, "new": {"deep": [1]}}
    for key in data.draw(st.permutations(list(document.data))):
        expected = {name: value for name, value in document.data.items() if name != key}
        document.remove((key,))
        assert document.data == expected
    assert (document.text.count("// c"), document.text.count("/* c")) == (text.count("// c"), text.count("/* c"))


def _tokens(members):
    for position, (key, value) in enumerate(members.items()):
        yield from ("," if position else "{", json.dumps(key), ":", json.dumps(value))
    yield "}"
