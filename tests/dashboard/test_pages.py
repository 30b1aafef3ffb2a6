import html
import re
import time
from html.parser import HTMLParser
from itertools import combinations

from agent_memory.conversations import pressure
from agent_memory.dashboard import filters, graph_layout
from agent_memory.dashboard.app import PAGES
from cortexdb import browsing, memories
from cortexdb.model import Memory
from tests.support.dashboard import fill_with_markup
from tests.support.service import eventually


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def walk(dashboard, path, pattern):
    """What matches on each page, following the links to the next."""
    while path:
        page = dashboard.page(path)
        yield re.findall(pattern, page)
        path = next((html.unescape(link) for link in re.findall(r'rel="next" href="(.*?)"', page)), None)


def test_a_passage_is_shown_among_its_turns(dashboard, api, converse):
    agent = converse()
    agent.prompt("Why does the ledger lose cents?")
    agent.finish("It rounds each <b>line</b>, and not the total.")
    eventually(lambda: len(api.list_memories("passage")) == 2)
    prompt = api.list_memories("passage")[1]
    assert prompt["id"] not in dashboard.page("/memories")
    assert prompt["id"] in dashboard.page("/memories?q=ledger")
    assert "It rounds each <b>line</b>" in Parsed(dashboard.page(f"/memories/{prompt['id']}")).text


def test_an_empty_page_says_what_to_do(dashboard):
    for path in PAGES.keys() - {"/digest"}:
        if "{" not in path:
            assert 'class="empty"' in dashboard.page(path), path
    assert "Nothing was recorded" in dashboard.page("/digest")
    for path, status in [
        *((re.sub("{.*}", "nothing", path), 404) for path in PAGES if "{" in path),
        ("/missing", 404),
        ("/?project=typo", 404),
        ("/graph?note=nothing", 404),
        ("/memories?kind=odd", 400),
        ("/tasks?status=odd", 400),
        ("/messages?offset=-1", 400),
        ("/digest?since=whenever", 400),
    ]:
        reply = dashboard.ask(path)
        assert (reply.status, 'id="failure"' in reply.text) == (status, True), path


def test_stored_text_stays_text_and_nothing_is_inline(dashboard, api):
    for path in fill_with_markup(api):
        page = Parsed(dashboard.page(path))
        assert "<img src=x" in page.text, path
        for tag, attributes in page.tags:
            assert not [name for name in attributes if name.startswith("on") or name == "style"], (path, tag)
            assert tag not in ("img", "script") or attributes["src"].startswith("/static/"), (path, tag)


def test_looking_changes_nothing(dashboard, api):
    pages = [*fill_with_markup(api), "/conversations", "/memories?q=timeout&order=best"]
    eventually(lambda: dashboard.changes_nothing(pages, api))  # once what the filling set off has been saved


def test_long_lists_are_paged_within_their_project(dashboard, service, api):
    api.remember_many([{"text": f"entry{n} of many"} for n in range(60)])
    service.api(project="other").remember("entry99 of many")
    for n in range(30):
        api.task_push(f"entry{n}")
    for path, sizes in [
        ("/memories?project=app", [25, 25, 10]),
        ("/memories?project=app&q=many", [25, 25, 10]),
        ("/memories?project=app&q=many+unheard", [25, 25, 10]),
        ("/memories?q=many&order=best", [25, 25, 11]),
        ("/tasks?status=pending", [25, 5]),
    ]:
        pages = list(walk(dashboard, path, r">entry(\d+)"))
        assert [len(page) for page in pages] == sizes, path
        assert len({number for page in pages for number in page}) == sum(sizes)


def test_a_conversation_shows_what_it_was_told_and_its_pressure(dashboard, api, converse):
    api.lesson("Use pnpm here", when="npm *")
    conversation = converse()
    conversation.begin("Repair the widget")
    conversation.uses_tokens(140_000, 200_000)
    conversation.run("npm test")
    assert 'aria-valuenow="70"' in dashboard.page("/")
    assert f"/conversations/{conversation.id}" in dashboard.page("/conversations")
    page = dashboard.page(f"/conversations/{conversation.id}")
    told = api.get_timeline(conversation.id)["conversation"]["told_tokens"]
    assert all(part in page for part in ("Repair the widget", "Use pnpm here", "<polyline", f"{told:,} tokens"))
    for percent in (pressure.RECOMMEND_PERCENT, pressure.URGENT_PERCENT):
        assert f'y1="{100 - percent}.0%"' in page


def test_only_the_conversation_that_would_be_handed_off_offers_it(dashboard, repo, converse):
    def offering():
        return [each for each in (old, new) if 'data-opens="handoff"' in dashboard.page(f"/conversations/{each.id}")]

    old, new = converse(AGENT_NAME="ana"), converse(AGENT_NAME="ana")
    old.begin("Repair the widget")
    old.send("SessionEnd")
    new.begin("Paint the shed")
    assert offering() == [new]
    assert f'href="/conversations/{new.id}"' in dashboard.page(f"/conversations/{old.id}")
    new.send("SessionEnd")
    old.begin("Repair it again", "resume")
    old.send("SessionEnd")
    assert offering() == [old]
    new.prompt("And the fence")
    new.send("SessionEnd")
    assert offering() == [new]
    assert "Paint the shed" in dashboard.post("handoff", agent="ana").text


def test_who_waits_comes_first_and_no_subagent_is_a_receiver(dashboard, api, converse):
    for name in ("ana", "ana~helper", "bo"):
        api.coord_presence(name, "Working")
    api.agent_pause("bo")
    waiter = converse(AGENT_NAME="zed")
    waiter.begin()
    waiter.asks_permission("rm -r build")
    page = dashboard.page("/")
    assert re.findall(r'<article .* aria-label="(.*)"', page) == ["zed", "ana", "ana~helper", "bo"]
    assert re.findall(r'data-project="app">(.*)<', page) == ["zed (Claude Code)", "ana (Script)", "bo (Script, paused)"]
    assert page.count('data-opens="handoff"') == 3


def test_best_match_says_when_it_ranks_only_the_latest_and_keeps_old_rare_matches(dashboard, api, monkeypatch):
    monkeypatch.setattr(browsing, "MOST_RANKED", 110)
    api.remember("entry0 is rare", kind="procedural")
    api.remember("entry1 is rare and common")
    api.remember("entry2 is common", kind="procedural")
    api.remember_many([{"text": f"entry{n} is common"} for n in range(3, 150)])
    path = "/memories?q=common+rare&order=best"
    found = [int(number) for page in walk(dashboard, path, r">entry(\d+)") for number in page]
    assert found == [1, 0, *range(149, 51, -1)]
    assert "very common" in dashboard.page(path)
    narrow = dashboard.page(f"{path}&kind=procedural")
    assert (sorted(re.findall(r">entry(\d+)", narrow)), "very common" in narrow) == (["0", "2"], False)


def test_the_digest_of_a_busy_week_is_shorter_and_says_so(dashboard, service):
    def store(category, count, days_ago):
        now = time.time()
        new = [Memory(text=f"A {category} {n}", category=category, at=now - days_ago * 86_400) for n in range(count)]
        service.run(service.orchestrator.hub.cortex.write(lambda db: memories.add_many(db, new, now)))

    def shown(path):
        page = dashboard.page(path)
        return "A decision 0" in page, "Show the whole week" in page

    store("decision", 1, days_ago=5)
    store("note", 20, days_ago=9)
    store("note", 250, days_ago=2)
    assert shown("/digest") == (True, False)
    store("note", 1, days_ago=1)
    assert shown("/digest") == (False, True)
    assert shown("/digest?since=7+days") == (True, False)


def test_a_big_graph_keeps_the_note_in_focus_and_its_labels_apart():
    nodes = [{"id": f"n{n}", "title": "", "tags": [], "exists": True} for n in range(300)]
    edges = [{"source": f"n{n}", "target": f"n{n // 3}", "count": 1} for n in range(300)]
    dots = graph_layout.draw({"nodes": nodes, "edges": edges}, "n299").dots
    assert len(dots) == graph_layout.MOST_NOTES
    assert {"n299", "n99"} <= {dot.note["id"] for dot in dots}
    assert all(abs(one.x - other.x) >= 150 or abs(one.y - other.y) >= 50 for one, other in combinations(dots, 2))


def test_an_excerpt_shows_the_words_that_were_sought():
    before, found, after = filters.excerpt("filler " * 200 + "the Needle " + "filler " * 200, "a needle (")
    assert (before[0], found, after[-1]) == ("…", "Needle", "…")


def test_a_digest_line_reads_as_it_was_stored(dashboard, api):
    id = api.remember("1. <b> `&lt;` [a](b)")["id"][:8]
    page = dashboard.page("/digest")
    assert "1. <b> &lt; [a](b)" in Parsed(page).text
    assert "<code>&amp;lt;</code>" in page
    assert f'class="citation" href="/memories/{id}"' in page
