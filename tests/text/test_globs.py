import pytest
from hypothesis import given
from hypothesis import strategies as st
from wcmatch import glob as wcglob

from agent_memory.errors import InvalidInput
from agent_memory.text import globs


@pytest.mark.parametrize(
    ("glob", "path", "covered"),
    [
        ("*.{pem,key}", "a.key", True),
        ("*.{pem,key}", ".hidden.pem", True),
        ("*.{pem,key}", "deep/a.key", False),
        ("secrets/**/*.txt", "secrets/a.txt", True),
        ("secrets/**/*.txt", "secrets/.a/b/c.txt", True),
        ("src/*.py", "src/sub/a.py", False),
        ("src/", "src/sub/a.py", True),
        ("src", "src2/a.py", False),
        ("{a,b/{c,d}}/x", "b/d/x", True),
        ("log{1..3}", "log2", True),
        ("v[!0-9]", "v1", False),
        ("v[[:digit:]]", "v1", True),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", True),
        ("app/[...slug]/[ab]*.tsx", "app/[...slug]/a1.tsx", True),
        ("app/[id]*.tsx", "app/[id].test.tsx", True),
        ("{{cookiecutter.name}}/*.py", "{{cookiecutter.name}}/a.py", True),
        ("{a,b}.txt", "{a,b}.txt", True),
        ("!(a)", "b", False),
        ("**", "/etc/hosts", False),
    ],
)
def test_what_a_glob_covers(glob, path, covered):
    assert globs.covers(glob, path) == covered


@pytest.mark.parametrize("path", ["/home/ana/app/gen/a.py", "gen/a.py", "../gen/./a.py"])
def test_a_glob_may_start_anywhere(path):
    assert globs.covers_anywhere("./gen/*.py", path)
    assert not globs.covers_anywhere("en/*.py", path)


SEGMENTS = st.sampled_from(["a", ".a", "a*", "*b", "?", "*", "**", "[ab]", "[!a]*", "{a,b}", "{a/b,.a}"])


@given(st.lists(SEGMENTS, min_size=1, max_size=4), st.lists(st.sampled_from(["a", "b", "ab", ".a"]), min_size=1))
def test_the_dialect_is_that_of_wcmatch(segments, names):
    glob, path = "/".join(segments), "/".join(names)
    flags = wcglob.GLOBSTAR | wcglob.DOTGLOB | wcglob.BRACE
    assert globs.covers(glob, path) == wcglob.globmatch(f"{path}/", f"{glob}/**", flags=flags)


@pytest.mark.parametrize("name", ["a*", "[ab]", "{a,b}", "a\\b", "a?"])
def test_an_escaped_name_matches_only_itself(name):
    assert [path for path in (name, "a", "ab") if globs.covers(globs.escape(name), path)] == [name]


@pytest.mark.parametrize("glob", ["{a,b}" * 40, "{1..999999999999}", "{a," * 1000 + "}" * 1000, "{1..99}" + "x" * 999])
def test_a_huge_expansion_is_refused(glob):
    with pytest.raises(InvalidInput, match="over the limit"):
        globs.expand(glob)
    assert globs.covers(glob, glob)


@pytest.mark.parametrize(("glob", "path"), [("*a" * 200 + "b", "a" * 999), ("**/.*/" * 60 + "b", ".a/" * 200)])
def test_a_glob_that_would_backtrack_for_ever_ends(glob, path):
    assert not globs.covers(glob, path)


def test_a_list_is_split_outside_braces_and_brackets():
    assert globs.split(" *.{a,{b,c}} , v[[:digit:],]:{open,x::", ",:") == ["*.{a,{b,c}}", "v[[:digit:],]", "{open", "x"]
