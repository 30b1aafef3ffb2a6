import pytest
from playwright.sync_api import expect

from agent_memory import NotFound
from tests.support.dashboard import MARKUP, fill_with_markup
from tests.support.service import texts


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def visit(page, path):
    page.goto(path)
    expect(page.locator("#pulse")).to_have_text("Live")


def test_search_by_keyboard_with_a_filter(page, api):
    api.remember("The staging port is 8443")
    api.decide("Staging gets its own database", "tests kept wiping it")
    api.remember("Lunch is at noon")
    assert "token" not in page.url
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("staging\n")
    found = page.locator("#found li")
    expect(found).to_have_count(2)
    page.wait_for_load_state()
    page.get_by_label("Category").select_option("decision")
    expect(found).to_have_count(1)
    expect(found).to_contain_text("its own database")
    page.goto("/memories?q=when+do+we+eat+lunch")
    expect(found).to_contain_text("Lunch is at noon")


def test_edit_and_forget(page, api):
    old = api.decide("Use port 8080", "it is free")
    visit(page, f"/memories/{old['id']}")
    press(page, "Edit")
    expect(page.get_by_label("Text")).to_have_value("Use port 8080")
    page.get_by_label("Text").fill("Use port 9090")
    press(page, "Save")
    expect(page.locator("#history li")).to_have_count(2)
    assert texts(api.list_memories()) == ["Use port 9090\nWhy: it is free"]

    page.wait_for_load_state()
    press(page, "Forget")
    page.keyboard.press("Enter")  # which is on Cancel
    assert len(api.list_memories()) == 1
    press(page, "Forget")
    press(page, "Forget for good")
    expect(page.get_by_text("No memories yet")).to_be_visible()
    expect(page.get_by_role("status")).to_have_text("Forgotten")
    with pytest.raises(NotFound):
        api.get(old["id"])


def test_a_trigger_is_shown_and_edited(page, api):
    old = api.lesson("Ask first", when="make wipe", block=True)
    visit(page, f"/memories/{old['id']}")
    expect(page.locator("#trigger")).to_contain_text("Stops every time at make wipe")
    press(page, "Edit")
    page.get_by_label("For commands like").fill("")
    page.get_by_label("For files").fill("data/**\n*.sql")
    page.get_by_label("Stop a matching call").uncheck()
    press(page, "Save")
    expect(page.locator("#trigger")).to_contain_text("Advises at an edit of data/** or *.sql.")
    assert api.lessons_for(command="make wipe") == []


def test_pause_and_resume(page, converse):
    conversation = converse()
    conversation.begin("Repair the widget")
    card = page.get_by_role("article").filter(has_text="Repair the widget")
    press(card, "Pause")
    page.keyboard.type("Wait for the review\n")
    expect(card).to_contain_text("Wait for the review")
    answer = conversation.run("ls")
    assert answer.startswith("STOPPED")
    assert "Wait for the review" in answer
    expect(card.get_by_role("button", name="Resume")).to_be_focused()
    page.keyboard.press("Enter")
    expect(card).not_to_contain_text("Paused")
    assert not conversation.run("ls").startswith("STOPPED")


def test_handoff_to_another_client(page, api, converse):
    giver, receiver = converse(), converse("codex")
    giver.begin("Repair the widget")
    giver.write("widget.py")
    receiver.begin("Stand by")
    name = receiver.cli("whoami")["agent"]
    expect(page.get_by_role("article")).to_have_count(2)
    press(page.get_by_role("article").filter(has_text="Claude Code"), "Hand off")
    page.get_by_label("Receiver").select_option(name)
    press(page.get_by_role("dialog"), "Hand off")
    expect(page.get_by_role("article", name=name)).to_contain_text("widget.py")
    assert [claim["holder"] for claim in api.coord_claims()] == [name]
    assert "Repair the widget" in receiver.prompt("Go on")


def test_tasks_are_added_cancelled_and_retried(page, api):
    api.whoami()
    visit(page, "/tasks")
    press(page, "Add a task")
    page.get_by_label("Title").fill(" ")
    press(page, "Add")
    expect(page.get_by_role("dialog")).to_contain_text("title is blank")
    page.get_by_label("Title").fill("Write the docs")
    page.get_by_label("Priority").fill("2")
    press(page, "Add")
    press(page.get_by_role("region", name="Queued"), "Cancel")
    expect(page.get_by_role("button", name="Retry")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Queued")).to_contain_text("Write the docs")
    task = api.task_next("ana")
    assert (task["priority"], task["project"]) == (2, "app")
    expect(page.get_by_role("region", name="Running")).to_contain_text("Write the docs")


def test_a_tasks_output_appears_as_it_is_written(page, api):
    task = api.task_push("Build it")
    api.task_next("ana")
    api.task_append("ana", task["id"], "compiling\n")
    visit(page, f"/tasks/{task['id']}")
    expect(page.get_by_role("log")).to_have_text("compiling")
    api.task_append("ana", task["id"], MARKUP)
    expect(page.get_by_role("log")).to_have_text(f"compiling {MARKUP}")
    api.task_done("ana", task["id"], "It builds")
    expect(page.get_by_text("It builds")).to_be_visible()
    expect(page.get_by_role("log")).to_have_text(f"compiling {MARKUP}")


def test_a_contradiction_is_settled_and_that_undone(page, api):
    api.remember("The timeout is 30 seconds")
    api.remember("The timeout is 45 seconds")
    visit(page, "/review")
    press(page, "Consolidate now")
    press(page.locator(".sides > div", has_text="45 seconds"), "Keep this one")
    expect(page.get_by_text("Nothing to settle")).to_be_visible()
    assert texts(api.list_memories()) == ["The timeout is 45 seconds"]
    expect(page.get_by_role("button", name="Consolidate now")).to_be_focused()
    press(page, "Undo")
    expect(page.get_by_text("These disagree")).to_be_visible()


def test_a_live_update_leaves_typing_focus_and_scrolling_alone(page, api):
    api.remember_many([{"text": f"Fact {n}"} for n in range(20)])
    visit(page, "/memories")
    page.get_by_role("searchbox").press_sequentially("half a tho")
    anchor = page.get_by_role("link", name="Fact 8", exact=True)
    page.evaluate("scrollTo(0, 600)")
    place = anchor.bounding_box()["y"]
    api.remember("Fresh news")
    expect(page.get_by_text("Fresh news")).to_be_attached()
    assert anchor.bounding_box()["y"] == pytest.approx(place, abs=1)
    page.keyboard.type("ught")
    expect(page.get_by_role("searchbox")).to_have_value("half a thought")

    first = api.msg_send("ana", "dana", "Question", "Which port?")
    visit(page, f"/messages/{first['id']}")
    page.get_by_label("Reply").press_sequentially("Use ")
    api.msg_send("ana", "dana", "Question", "Still there?", reply_to=first["id"])
    expect(page.get_by_text("Still there?")).to_be_visible()
    page.keyboard.type("8443")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("article")).to_have_count(3)
    assert [message["body"] for message in api.msg_inbox("ana")] == ["Use 8443"]


def test_mail_to_the_user_is_read_by_a_button_or_a_reply(page, api):
    first = api.msg_send("ana", "dana", "Question", "Which port?")
    second = api.msg_send("ana", "dana", "Question", "And which host?", reply_to=first["id"])
    visit(page, f"/messages/{first['id']}")
    press(page.get_by_role("article").first, "Mark as read")
    expect(page.get_by_text("read by dana")).to_have_count(1)
    assert [message["id"] for message in api.msg_inbox("dana")] == [second["id"]]
    page.get_by_label("Reply").fill("8443 on staging")
    press(page, "Send")
    expect(page.get_by_text("read by dana")).to_have_count(2)
    assert api.msg_inbox("dana") == []


def test_a_draft_stays_with_the_agent_it_was_for(page, api):
    for name in ("ana", "bo"):
        api.coord_presence(name, "Working")
    press(page.get_by_role("article", name="ana"), "Message")
    expect(page.get_by_role("dialog")).to_contain_text("not from your user")
    page.get_by_label("Subject").fill("For ana")
    for name, draft in [("ana", "For ana"), ("bo", "")]:
        page.keyboard.press("Escape")
        press(page.get_by_role("article", name=name), "Message")
        expect(page.get_by_label("Subject")).to_have_value(draft)
        expect(page.get_by_label("To", exact=True)).to_have_value(name)


def test_forgetting_leads_back_to_the_search(page, api):
    api.remember_many([{"text": text} for text in ("Staging is slow", "Staging is shared", "Lunch is at noon")])
    visit(page, "/memories?q=staging")
    page.get_by_role("link", name="is slow").click()
    page.wait_for_load_state()
    press(page, "Forget")
    press(page, "Forget for good")
    expect(page.get_by_role("searchbox")).to_have_value("staging")
    expect(page.locator("#found li")).to_have_count(1)


def test_on_a_phone_the_graph_opens_on_its_hub_or_the_chosen_note(page, api):
    for n in range(20):
        api.write_knowledge(f"note{n}", f"See [[note{0 if n < 8 else n - 1}]].")
    page.set_viewport_size({"width": 375, "height": 740})
    for path, note in [("/graph", "note0"), ("/graph?note=note19", "note19")]:
        visit(page, path)
        expect(page.locator(f'.graph [data-key="{note}"] circle')).to_be_in_viewport(ratio=0.9)


def test_markup_is_shown_and_every_page_fits_a_phone(page, api):
    api.remember("unbroken" * 100)
    page.set_viewport_size({"width": 360, "height": 740})
    for path in fill_with_markup(api):
        visit(page, path)
        expect(page.locator("main")).to_contain_text("<img src=x")
        assert page.locator("main :is(img, script)").count() == 0, path
        assert page.title() != "run"
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    visit(page, "/memories")
    api.remember(f"Live {MARKUP}")
    expect(page.get_by_text(f"Live {MARKUP}")).to_be_visible()


def test_the_page_says_when_the_service_goes_and_recovers(page, service, api):
    visit(page, "/tasks")
    press(page, "Add a task")
    page.get_by_label("Title").fill("Typed before the outage")
    now = page.context.new_page()
    visit(now, "/")
    service.stop()
    expect(now.get_by_text("of 16")).to_be_hidden()
    expect(page.locator("#outage")).to_contain_text("not running")
    press(page, "Add")
    expect(page.get_by_role("dialog")).to_contain_text("not running")
    opened_meanwhile = page.context.new_page()
    opened_meanwhile.goto("/")
    expect(opened_meanwhile.get_by_role("heading")).to_have_text("Atlas is not answering")

    service.start()
    expect(page.locator("#outage")).to_be_hidden()
    expect(now.get_by_text("of 16")).to_be_visible()
    expect(opened_meanwhile.get_by_role("heading", name="Daemons")).to_be_visible()
    press(page, "Add")
    expect(page.get_by_role("article")).to_contain_text("Typed before the outage")
