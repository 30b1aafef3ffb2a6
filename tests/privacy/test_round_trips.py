"""What people write on purpose comes back whole, or they are told, and what they hid stays hidden."""

import pytest

from agent_memory.install import doctor
from agent_memory.lessons.fixes.excerpt import error_excerpt
from agent_memory.notes.hand_edits import around_hand_edits
from cortexdb.redact import REDACTED, scrub
from tests.support.service import cli

KEY = "Zk8fQ2mL9xT4vB7n"
HEX = "5d41402abc4b2a76b9719d911017c592"
UUID = "1f2e490c-db0f-4126-ab82-ed5c7da5ad52"


@pytest.mark.parametrize(
    "own",
    [
        "# Team\na\n<private>\n## Pay\nAna earns 12345\n</private>\nb\n\n## Desks\nc\n",
        "# Team\na\n<private>\n## Pay\nAna earns 12345\n## Desks\nq\n</private>\n## Desks\nb\n",
        "# Team\nAna <private>earns\n12345</private> leads\nb\n",
        f"# Team\n\n```\nK={KEY}\n```\n\n## Maps {KEY}\nt\n",
        f"# Team\ntry {KEY}\nor\ntry {KEY[::-1]}\nb\n",
    ],
)
def test_an_agent_that_adds_a_line_to_what_it_read_changes_nothing_else(own):
    merged, _ = around_hand_edits(f"{scrub(own)}added\n", False, own, set())
    assert merged.split() == f"{own}added\n".split()
    assert scrub(merged).split() == f"{scrub(own)}added\n".split()


def test_a_private_part_that_is_never_closed_stays_private():
    own = "# Team\na\n<private>\n## Pay\nAna earns 12345\n"
    merged, _ = around_hand_edits("# Team\na\n", False, own, set())
    assert merged == own


def test_a_value_that_atlas_once_stored_survives_being_read_redacted():
    stored, marks = around_hand_edits(f"# Maps\nuse {KEY}\n", False, None, set())
    assert around_hand_edits(f"{scrub(stored)}added\n", False, stored, marks)[0] == f"{stored}added\n"


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("db is at 10.0.0.5 user app pass {}", "s3cr3tPa55"),
        ("пароль от базы {}", "Moskva_2026q"),
        ("heroku key {}", UUID),
        ("use the test account qa@acme.io:{}", "Qa!test2026"),
        ('gh secret set DEPLOY_PW --body "{}"', "Depl0y-me-now"),
        (".env: line 4: {}: command not found", "Fr4gm3nt!x"),
        ("vpn: ana / {}", "Tunnel-Vision-5"),
        ("backup code {}", "8f3k-29dm-x7q1"),
        ("net user ana {} /add", "WinPass#27"),
        ("mc alias set s3 https://s3.example.com minio {}", "minioSecret12"),
        ("the password of that account {}", KEY),
    ],
)
def test_a_secret_goes(form, secret):
    assert scrub(form.format(secret)) == form.format(REDACTED)


@pytest.mark.parametrize(
    "text",
    [
        f"Cloudflare zone {HEX} and the sheet {KEY}",
        f"use id {KEY} and hash {HEX}",
        f"duplicate key {UUID}",
        "Das Passwort ist abgelaufen",
        "la contraseña es obligatoria",
        "mysql -u root -p shop_dev",
        "the formula is Sheet1!A1, and we pass Base64Url to it",
        "the password check is in Outer$Inner2 now",
    ],
)
def test_its_harmless_neighbour_stays(text):
    assert scrub(text) == text


@pytest.mark.parametrize("error", ["--- FAIL: TestSum (0.00s)\nsum_test.go:9: got 3, want 4", "Killed", "Forbidden"])
def test_a_terse_error_is_kept(error):
    assert error_excerpt(f"Exit code 1\n{error}") == f"Exit code 1\n{error}"


@pytest.mark.parametrize(
    ("entry", "is_named"), [("secrets/*.txt", True), ("secrets/**/*.txt", False), ("*.txt", False)]
)
def test_doctor_names_a_file_that_a_star_does_not_reach(home, monkeypatch, entry, is_named):
    (home / "app/secrets/a").mkdir(parents=True)
    (home / "app/secrets/top.txt").touch()
    (home / "app/secrets/a/b.txt").touch()
    monkeypatch.chdir(home)
    monkeypatch.setenv("AGENT_EXCLUDE", entry)
    said = " ".join(finding.message for finding in doctor.examine() if finding.check == "settings")
    assert ("app/secrets/a/b.txt" in said and "'secrets/**/*.txt'" in said) == is_named


def test_a_writer_is_told_of_a_redaction_and_the_remedy_works(services, repo):
    services()
    for command in (["remember"], ["task", "push"], ["msg", "send", "ana"], ["knowledge", "write", "maps"]):
        assert REDACTED in cli(*command, f"use {KEY}", cwd=repo.path).stdout
    assert REDACTED not in cli("remember", f"use id {KEY}", cwd=repo.path).stdout
    assert KEY in cli("list", "--json", cwd=repo.path).stdout
