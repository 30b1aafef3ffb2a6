import pytest

from agent_memory.shell import calls
from agent_memory.shell.effects import written


@pytest.mark.parametrize(
    ("before", "folder"),
    [
        ("cd ./web/ && cd src &&", "web/src"),
        ("cd web && make && cd .. &&", ""),
        ("cd web && cd ../api &&", "api"),
        ("cd web; cd -;", ""),
        ("cd web; cd $(git rev-parse --show-toplevel);", ""),
        ("pushd web; make; popd;", ""),
        ("cd web; cd /srv;", "/srv"),
        ("cd web; cd ~/app;", "~/app"),
        ("(cd web && make) &&", ""),
        ("cd api; (cd web);", "api"),
        ('root="$(cd web; pwd)";', ""),
    ],
)
def test_a_call_runs_where_the_line_has_moved_to(before, folder):
    [call] = [call for call in calls(f"{before} rm a.py") if call.program == "rm"]
    assert (call.folder, written(call)) == (folder, [f"{folder}/a.py" if folder else "a.py"])


@pytest.mark.parametrize(
    "line",
    [
        'echo "`git push --force`"',
        'echo "a $(echo "$(git push --force)")"',
        "f() { git push --force; }; f",
        "for r in a b; do git push --force; done",
        "if true; then git push --force; fi",
        "case $x in a) git push --force;; esac",
        "out=$(git push --force) make",
        "diff <(git push --force) old",
        "sudo -u me env A=1 git push --force",
        "bash -lc 'cd x && git push --force'",
        "sh <<EOF\ngit push --force\nEOF",
        "cat <<EOF | sh\ngit push --force\nEOF",
        "cat > notes <<'EOF' && git push --force\ntext\nEOF",
        "git 'push' \\\n  \"--force\"",
        "git push 2>/dev/null --force",
        "(git push --force",
        "echo '" + "| a " * 900 + "' | cat; git push --force",
    ],
    ids=lambda line: line[:40],
)
def test_a_command_is_found_wherever_it_runs(line):
    assert ("git", ("push", "--force")) in [(call.program, call.args) for call in calls(line)]


@pytest.mark.parametrize(
    "line",
    [
        "echo 'git push --force'",
        "echo '$(git push --force)'",
        'echo "\\`git push --force\\`"',
        "ls # git push --force",
        "cat <<EOF\ngit push --force\nEOF",
        "cat <<'EOF'\n$(git push --force)\nEOF",
        "gh pr create --body \"$(cat <<'EOF'\nIt's `git push`)\ngit push --force\nEOF\n)\"",
    ],
)
def test_what_is_only_quoted_is_no_call(line):
    assert "git" not in [call.program for call in calls(line)]


def test_redirections_and_input_go_to_their_own_call():
    first, second, _, third = calls("make 2>&1 && cat <<EOF > 'a b'\ntext\nEOF\nls | wc -l >> n")
    assert (first.redirects, first.piped) == ((), False)
    assert (second.redirects, second.stdin) == (("a b",), "text\n")
    assert (third.redirects, third.piped) == (("n",), True)


@pytest.mark.parametrize("piece", ["a|", "$(", ")", "a=(", "<<a ", '"', "\ud800", "\0"], ids=ascii)
def test_a_long_malformed_line_gives_a_bounded_answer(piece):
    assert len(calls("ls\n" + piece * 20_000)) <= 400
