"""Search with the real embedding model."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_memory import config
from agent_memory.recall import embedding_model
from agent_memory.recall.search import Search
from tests.support.models import HUB, tiny_model
from tests.support.service import cli, cli_json, eventually, texts

if sys.version_info >= (3, 15) and not embedding_model.has_runtime():
    pytest.skip("ONNX Runtime has no wheel for this Python", allow_module_level=True)

from cortexdb.hybrid import catalog, index

pytestmark = pytest.mark.slow

NOTES = [
    "Customers are charged through Stripe on the first of each month",
    "The nightly backup is copied to cold storage in Frankfurt",
    "Thumbnails are resized by a queue worker with libvips",
    "Sign-in uses magic links, since nobody remembers passwords",
    "fixed ABC-12",
    "修复了数据库连接超时",
    "parseHttpHeader fails on naïve input",
]
SPEAKERS = [("Omar", "Ines"), ("Ines", "Omar")]


@pytest.fixture
def service(services, model):
    return services(AGENT_EMBED_MODEL=model)


def store(api, items):
    stored = api.remember_many([{"text": item} if isinstance(item, str) else item for item in items])
    eventually(lambda: api.status()["pending_index"] == 0)
    return stored


def rows(service, query):
    with closing(sqlite3.connect(f"file:{service.settings.cortex_dir}/agent_system.db?mode=ro", uri=True)) as db:
        return db.execute(query).fetchall()


def test_a_memory_is_found_by_its_meaning_and_still_by_its_words(api):
    store(api, NOTES)
    assert (api.status()["search"], api.status()["why_keyword"]) == ("hybrid", None)
    for query, note in {"billing": 0, "login": 3, "ABC-12": 4, "连接": 5, "http header": 6, "naive": 6}.items():
        assert texts(api.recall(query))[:1] == [NOTES[note]], query
    assert api.recall("giraffe") == api.recall("9d027aac4f") == api.recall("жираф") == []
    assert NOTES[0] in api.get_context("billing").partition("Related to the query")[2].partition("##")[0]

    @settings(max_examples=40)
    @given(
        st.text() | st.sampled_from(["don't", "a/b.py", '"', "NOT", "*", "on 31 February", "in 9999", "word " * 9000])
    )
    def is_no_error(query):
        assert all(0 < hit["score"] <= 1 for hit in api.recall(query))

    is_no_error()


def test_a_prompt_brings_what_bears_on_it_or_nothing(api, converse):
    store(api, NOTES)
    conversation = converse()
    conversation.begin()
    store(api, ["Invoices are rendered to PDF with WeasyPrint"])
    for prompt in ("thanks", "go on", "ok, do the second one", "why does the Unity shader flicker on Android?"):
        assert api.recall_for_prompt(prompt) == []
        assert conversation.prompt(prompt) == ""
    assert "WeasyPrint" in conversation.prompt("which library produces the invoice documents?")
    assert "WeasyPrint" not in conversation.prompt("which library produces the invoice documents?")


def test_the_reply_the_person_and_the_date_count(api):
    day = datetime(2024, 3, 5, 12, tzinfo=UTC)
    talk = ["Ines: What did we pick for the queue?", "Omar: RabbitMQ, in the end.", "Ines: Lunch was lovely."]
    deploys = [
        {"text": "deployed the gateway", "at": day + timedelta(days=40 * n), "session": str(n)} for n in range(3)
    ]
    likes = [{"text": f"{name}: I prefer tabs, as does {other}", "session": "tabs"} for name, other in SPEAKERS * 5]
    stored = store(api, [*({"text": line, "session": "talk"} for line in talk), *deploys, *likes])
    assert talk[1] in texts(api.recall("which queue did we pick", limit=2))
    assert api.recall("gateway deploy")[0]["id"] == stored[5]["id"]
    for query in ("gateway deploy on 5 March 2024", "gateway deploy in March", "gateway deploy 2024-03-05"):
        assert api.recall(query)[0]["id"] == stored[3]["id"]
    assert all(text.startswith("Omar:") for text in texts(api.recall("does omar like tabs", limit=5)))


def test_a_time_or_a_heading_does_not_outweigh_the_subject(service, api):
    now = datetime.now(UTC)
    aged = {
        "Login fails with 500 when the session cookie is over 4 KB": 20,
        "Changed the login button colour": 1,
        "The nightly build breaks when the disk is full": 40,
        "Renamed the build badge in the README": 0,
        "Redis: eviction policy is allkeys-lru": 9,
        "The cache server, Redis, listens on port 6380": 9,
        "The TLS certificate expires on 5 March": 3,
    }
    items = [{"text": text, "at": now - timedelta(days)} for text, days in aged.items()]
    store(api, [*items, {"text": "TLS 1.0 is switched off", "at": "2024-03-05T12:00"}])
    for query, place in {
        "why is login failing since yesterday": 0,
        "why did the build break today": 2,
        "what changed about login yesterday": 1,
        "redis port": 5,
        "TLS certificate 5 March": 6,
    }.items():
        assert api.recall(query)[0]["text"] == items[place]["text"], query


def test_short_or_foreign_notes_are_no_filler(api):
    store(api, ["hi", "grow file", "バグを直した", "버그를 고쳤다", "исправили ошибку", "修复了数据库连接超时"])
    assert texts(api.recall("バグ")) == ["バグを直した"]
    assert api.recall("Rechnung") == api.recall("Wallaby") == api.recall("exporter") == []


def test_what_is_stale_faded_or_unimportant_ranks_lower_and_the_explanation_adds_up(service, api):
    same = [{"text": "the cache is warmed at start", "kind": "episodic", "session": str(n)} for n in range(4)]
    plain, faded, stale, slight = store(api, [*same[:3], {**same[3], "importance": 0}])

    def mark(db):
        db.execute("UPDATE memories SET stale_commit = 'abc1234' WHERE id = ?", (stale["id"],))
        db.execute("INSERT INTO usage SELECT seq, NULL, 0.6 FROM memories WHERE id = ?", (faded["id"],))

    service.run(service.orchestrator.hub.cortex.write(mark))
    hits = api.recall("warming the cache", explain=True)
    assert [hit["id"] for hit in hits] == [plain["id"], slight["id"], faded["id"], stale["id"]]
    assert [hit["explanation"]["factors"] for hit in hits] == [{}, {"importance": 0.9}, {"faded": 0.82}, {"stale": 0.7}]
    assert sum(hits[3]["explanation"]["signals"].values()) * 0.7 == pytest.approx(hits[3]["score"], abs=0.01)
    assert "stale x0.70" in cli("recall", "cache", "--explain", "--project", "app").stdout
    service.run(service.orchestrator.tidy())
    assert rows(service, "SELECT max(fade), count(used_at) FROM usage") == [(0, 4)]


def test_filters_hold_as_memories_change(service, api):
    old, brief, gone = store(
        api,
        [
            {"text": "customers pay by cheque", "key": "pay", "at": "2024-01-01"},
            {"text": "customers get a discount", "ttl": 60},
            "customers are sent reminders",
        ],
    )
    assert len(api.recall("clients")) == 3
    (new,) = store(api, [{"text": "customers pay by card", "key": "pay", "at": "2025-01-01T15:00"}])
    api.forget(gone["id"])
    service.advance(61)
    assert texts(api.recall("clients")) == texts(api.recall("clients", as_of="2025-01-01")) == [new["text"]]
    assert texts(api.recall("clients", as_of="2024-12-31")) == [old["text"]]
    assert api.recall("clients", kind="episodic") == api.recall("clients", since="2025-02-01") == []
    assert rows(service, "SELECT count(*) FROM vectors UNION SELECT count(*) FROM token_signs") == [(3,)]
    assert brief["id"] not in [hit["id"] for hit in api.recall("discount")]


def test_a_small_project_in_a_large_store_loses_no_hits(services, model, home):
    service = services(AGENT_EMBED_MODEL=tiny_model(home / "tiny", model, 64))
    small, large = service.api("ana", "small"), service.api("ana", "large")
    store(small, [f"a long note that only mentions the gateway in passing, number {n}" for n in range(8)])
    stored = store(large, [{"text": f"gateway {n}", "session": str(n // 9)} for n in range(2200)])
    assert len(small.recall("gateway")) == 8
    assert large.recall("gateway 1234")[0]["id"] == stored[1234]["id"]
    (late,) = store(large, ["gateway"])
    hits = {hit["id"]: hit["explanation"]["signals"] for hit in large.recall("gateway", limit=300, explain=True)}
    assert len(hits) == 300
    assert hits[late["id"]]["keywords"] > 0
    assert len(large.recall("gateway", limit=5000)) == 2201


def test_embedding_follows_writes_newest_first_and_holds_up_no_recall(service, api):
    store(api, NOTES)
    encoder = service.get(Search)._embedder.index.encoder
    read, order, go_on = encoder.embed_memory, [], threading.Event()

    def held(text):
        order.append((text, os.getpriority(os.PRIO_PROCESS, threading.get_native_id())))
        go_on.wait(30)
        return read(text)

    encoder.embed_memory = held
    api.remember_many([{"text": f"backup drill of {year}", "at": f"{year}-01-01"} for year in (2021, 2023, 2022)])
    eventually(lambda: order)
    assert api.status()["pending_index"] == 3
    assert api.recall("backup drill 2021")[0]["text"] == "backup drill of 2021"
    go_on.set()
    eventually(lambda: api.status()["pending_index"] == 0)
    assert [text[-4:] for text, _ in order] == ["2023", "2022", "2021"]
    assert all(niceness > os.nice(0) or niceness == 19 for _, niceness in order)


def test_a_restart_embeds_nothing_again_and_another_model_all(services, service, api, model, home):
    store(api, NOTES)
    before = rows(service, "SELECT max(number) FROM changes")
    service.restart()
    assert texts(api.recall("billing"))[:1] == NOTES[:1]
    eventually(lambda: api.status()["pending_index"] == 0)
    assert rows(service, "SELECT max(number) FROM changes") == before
    service.stop()
    services(AGENT_EMBED_MODEL=tiny_model(home / "tiny", model, 20))
    assert texts(api.recall("thumbnails"))[:1] == [NOTES[2]]
    eventually(lambda: api.status()["pending_index"] == 0)
    assert rows(service, "SELECT length(vector), count(*) FROM vectors GROUP BY 1") == [(20, len(NOTES))]


@pytest.mark.parametrize(("broken", "cause"), [(False, "does not hold tokenizer.json"), (True, "not a usable")])
def test_without_its_model_it_searches_by_keyword_says_so_and_catches_up(services, model, home, broken, cause):
    folder = home / "model"
    if broken:
        folder.mkdir()
        shutil.copy(model / "tokenizer.json", folder)
        (folder / "model.onnx").write_text("<html>Please sign in</html>")
    api = services(AGENT_EMBED_MODEL=folder).api()
    store(api, NOTES)
    assert api.status()["search"] == "keyword"
    assert cause in api.status()["why_keyword"]
    assert (texts(api.recall("stripe")), api.recall("billing")) == (NOTES[:1], [])
    assert any(cause in finding["message"] for finding in cli_json("doctor"))
    shutil.rmtree(folder, ignore_errors=True)
    folder.symlink_to(model)
    eventually(lambda: api.status()["search"] == "hybrid" and not api.status()["pending_index"])
    assert texts(api.recall("billing"))[:1] == NOTES[:1]


def test_the_service_takes_a_hub_name_from_the_hubs_cache_or_says_why_not(services, model, home):
    offline = {"AGENT_EMBED_MODEL": config.DEFAULT_MODEL, "HF_HUB_OFFLINE": 1}
    without = services(**offline, HF_HOME=home / "empty")
    assert (
        "could not be fetched"
        in eventually(lambda: (s := without.api().status())["pending_index"] == 0 and s)["why_keyword"]
    )
    without.stop()
    api = services(**offline, HF_HOME=HUB).api()
    eventually(lambda: api.status()["search"] == "hybrid")


def test_deleted_memories_do_not_pile_up_in_the_catalog(service, api, monkeypatch):
    monkeypatch.setattr(catalog, "_MOST_GONE", 3)
    made = []
    monkeypatch.setattr(index, "Catalog", lambda encoder: made.append(catalog.Catalog(encoder)) or made[-1])
    store(api, NOTES)
    for number in range(12):
        api.remember(f"Scratch {number}", kind="working", ttl=60)
    eventually(lambda: api.status()["pending_index"] == 0)
    service.advance(61)
    service.run(service.orchestrator.tidy())
    eventually(lambda: store(api, ["One more"]) and made and len(made[-1]["exists"]) - made[-1]["exists"].sum() == 1)
    assert texts(api.recall("billing"))[:1] == NOTES[:1]


@pytest.mark.usefixtures("model")
def test_the_models_runtime_starts_no_telemetry(home, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    subprocess.run([sys.executable, "-c", "import cortexdb.hybrid.encoder"], check=True)
    assert list(home.iterdir()) == []  # it would have made an id for the machine
