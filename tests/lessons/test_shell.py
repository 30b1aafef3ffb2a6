import pytest

from agent_memory.lessons.shell import calls
from agent_memory.lessons.shell.effects import written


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
        ("cd api; (cd web); (cd src;", "api/src"),
        ('root="$(cd web; pwd)";', ""),
    ],
)
def test_a_call_runs_where_the_line_has_moved_to(before, folder):
    [call] = [call for call in calls(f"{before} rm a.py") if call.program == "rm"]
    assert (call.folder, written(call)) == (folder, [f"{folder}/a.py" if folder else "a.py"])
