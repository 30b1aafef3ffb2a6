from tests.e2e.steps import Run, Say

BUILD = """\
if [ ! -f schema.lock ]; then
    echo "error: schema lock is missing in $PWD (pid $$)" >&2
    exit 3
fi
echo built
"""


def test_a_lesson_stops_a_command_once(client, api, repo):
    repo.write("bin/rails", '#!/bin/sh\necho "$1" >>ran.log\n').chmod(0o755)
    api.lesson("Never run `rails db:reset` here, it wipes the shared data")
    ran = []

    def look():
        ran.append((repo.path / "ran.log").read_text().split())

    reset = Run("bin/rails db:reset")
    model = client.converse("Hello", Run("bin/rails db:migrate"), reset, look, reset, look)

    assert "it wipes the shared data" not in model.results[0]
    assert "it wipes the shared data" in model.results[1]
    assert ran == [["db:migrate"], ["db:migrate", "db:reset"]]


def test_a_learned_fix_comes_back_in_a_later_conversation(client, repo):
    repo.write("build.sh", BUILD)
    repo.write("lock-schema.sh", "touch schema.lock\n")
    build = Run("sh build.sh")
    client.converse("Get the build going", build, Run("sh lock-schema.sh --fresh"), build, Say("It builds."))
    (repo.path / "schema.lock").unlink()

    [failure] = client.converse("Hello", build).results

    assert "schema lock is missing" in failure
    assert "sh lock-schema.sh --fresh" in failure.partition("Atlas:")[2]
