import pytest

from agent_memory.lessons.gist import gist_of
from agent_memory.lessons.gist.clauses import Stance
from agent_memory.lessons.language.spelling import plainly
from agent_memory.lessons.language.words import pieces, rarity


def test_names_and_inflections_come_to_the_same_pieces() -> None:
    assert pieces("maxOpenFiles") == pieces("--max-open-file") == pieces("MAX_OPENED_FILES")
    assert pieces("deleting") == pieces("deletion") == pieces("delete")
    assert [rarity(piece) for piece in pieces("the error vtable")] == [0, 0.35, 1]


def test_a_lesson_is_parted_into_trigger_remedy_and_reason() -> None:
    stances = {term.text: term.stance for term in gist_of("Never frob widgets, it corrupts them. Use twiddle.").terms}
    assert [stances[word] for word in ("frob", "corrupts", "twiddle")] == [
        Stance.FORBIDDEN,
        Stance.REASON,
        Stance.REMEDY,
    ]


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ("dont run it w/o `u dont`", "don't run it without `u dont`"),
        ("**Never** edit src/**/gen/**", "Never edit src/**/gen/**"),
        ("Let's not add it.", "don't add it."),
        ("Queues must not be purged by hand.", "Never purge Queues by hand."),
        ("Deleting a branch is prohibited.", "Never delete a branch."),
        ("Host key checking must remain enabled.", "Never disable Host key checking."),
        ("Headers must not contain macros.", "Never use macros in headers."),
        ("It may not be run.", "It must not be run."),
    ],
)
def test_other_wordings_become_plain_orders(written: str, plain: str) -> None:
    assert plainly(written) == plain
