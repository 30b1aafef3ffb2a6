import pytest

from agent_memory.briefs.same_work import Work, any_speaks_of, is_done, tells_of, words_of
from cortexdb.model import Memory

OTHER_WORK = [
    ("Enable caching for search results", "Disable caching for search results"),
    ("Add rate limiting to the upload endpoint", "Add rate limiting to the download endpoint"),
    ("Stream the TIFF decoder", 'Revert "Stream the TIFF decoder"'),
    ("Stream the TIFF decoder", "WIP: stream the TIFF decoder"),
    ("Stream the TIFF decoder", "Do not stream the TIFF decoder"),
    ("Add tests for the TIFF decoder", "Speed up the TIFF decoder"),
    ("Add the legacy login form", "Remove the legacy login form"),
    ("Remove the legacy login form", "Restore the legacy login form"),
    ("Raise the pool size limit", "Lower the pool size limit"),
    ("Turn on strict mode checks", "Turn off strict mode checks"),
    ("Upgrade the billing service to Python 3.13", "Upgrade the billing service to Python 3.12"),
]


@pytest.mark.parametrize(
    ("step", "subject"),
    [
        *OTHER_WORK,
        ("Convert the settings from JSON to YAML", "Convert the settings from YAML to JSON"),
        ("Validate rows before saving", "Validate rows after saving"),
        ("Stream the TIFF decoder", "docs: stream the TIFF decoder"),
        ("Stream the TIFF decoder", "Prepare to stream the TIFF decoder"),
        ("Stream the TIFF decoder", 'Revert "Cache tiles and stream the TIFF decoder"'),
        ("Stream the TIFF decoder and the PNG decoder", "Stream the TIFF decoder"),
        ("検索結果のキャッシュを有効にする", "検索結果のキャッシュを無効にする"),
    ],
)
def test_a_step_outlasts_a_commit_of_other_work(step, subject):
    assert not is_done(step, [subject])


@pytest.mark.parametrize(
    ("step", "subject"),
    [
        ("Stream the TIFF decoder", "perf(images): stream TIFF decoder (#12)"),
        ("Stream the TIFF decoder", "Cache tiles and stream the TIFF decoder"),
        ("Write tests for the importer", "Add importer tests"),
        ("Remove the legacy login form", "Removed legacy login form"),
        ("Fix the date parser", "APP-7: Fix the date parser"),
    ],
)
def test_a_step_is_done_by_a_commit_that_says_the_same_until_that_is_reverted(step, subject):
    revert = f'Revert "{subject}"'
    assert [is_done(step, log) for log in ([subject], [revert, subject], [subject, revert])] == [True, False, True]


@pytest.mark.parametrize(("step", "other"), OTHER_WORK)
def test_a_summary_of_other_work_neither_settles_a_step_nor_hides_a_commit(step, other):
    earlier, later = (Memory(text=text, files=["a.py"], details={"summary": text}) for text in (step, other))
    assert not any_speaks_of([Work.of(later)], Work.of(earlier), step)
    assert not tells_of(earlier, words_of(step), later, words_of(other))


def test_the_brief_has_both_the_step_and_the_commit_that_did_something_else(api, repo, converse):
    pairs = OTHER_WORK[:3]
    api.write_session("Began on speed", next_steps=[step for step, _ in pairs])
    for _, subject in pairs:
        repo.commit(subject)
    api.git_watch(repo.path)
    brief = converse().begin()
    for step, subject in pairs:
        assert f"Next: {step}" in brief
        assert subject in brief.partition("Recent commits")[2]
