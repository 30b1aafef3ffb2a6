import pytest

from agent_memory.text import names


@pytest.mark.parametrize(("typed", "known"), [("ana", "Ana"), ("JOSE\u0301", "José"), ("STRASSE", "Straße")])
def test_case_and_normal_form_do_not_tell_names_apart(typed, known):
    assert names.find(typed, ["other", known]) == known


def test_each_of_two_spellings_is_reached_by_its_own():
    assert [names.find(typed, ["shop", "Shop"]) for typed in ("shop", "Shop", "shoop")] == ["shop", "Shop", None]


def test_a_near_name_is_offered():
    assert names.did_you_mean("BBO", ["ana", "Bob"]) == " Did you mean Bob?"
    assert names.did_you_mean("zed", ["ana", "Bob"]) == ""


def test_a_slip_is_one_character_that_does_not_number_a_sibling():
    for typed in ("shpo", "sop", "shopp", "Shap", "hsop", "sho"):
        assert names.slip_for(typed, ["blog", "Shop"]) == "Shop", typed
    for typed in ("shop", "shop2", "shop-api", "team-b", "web1", "api", "hops"):
        assert names.slip_for(typed, ["Shop", "team-a", "web2", "app"]) is None, typed
