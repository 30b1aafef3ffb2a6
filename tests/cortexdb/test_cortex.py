import sqlite3
from contextlib import closing
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_memory import InvalidInput
from cortexdb import Cortex, InvalidMemory, StoreUnavailable, Superseded, UnknownMemory
from tests.support.service import files_holding, texts


@pytest.fixture
def cortex(home):
    with Cortex() as store:
        yield store


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("fixed ABC-12", "ABC-12"),
        ("don't retry", "don't"),
        ("see src/a/b.py", "a/b.py"),
        ("修复了数据库连接超时", "连接"),
        ("修复了数据库连接超时", "库"),
        ("データベースの接続がタイムアウト", "接続"),
        ("데이터베이스가 느립니다", "데이터베이스"),
        ("การเชื่อมต่อฐานข้อมูลหมดเวลา", "ฐานข้อมูล"),
        ("डेटाबेस कनेक्शन टूट गया", "कनेक्शन"),
        ("Исправлены ошибки соединения", "ошибка"),
        ("Η ΣΎΝΔΕΣΗ έληξε", "σύνδεση"),
        ("انتهت مهلة الاتصال", "اتصال"),
        ("修复parseHttpHeader的问题", "header"),
        ("parseHttpHeader fails on naïve input", "http header"),
        ("parseHttpHeader fails on naïve input", "naive"),
        ("parseHttpHeader fails", "parse_http_header"),
        ("parseHttpHeader fails", "parsehttpheader"),
        ("OAuth2 login", "oauth"),
        ("HTTPServer hangs", "server"),
        ("call parse_http_header", "parseHttpHeader"),
        ("a naive cafe", "naïve"),
        ("cafe\u0301 menu", "café"),
        ("Straße gesperrt", "STRASSE"),
        ("ＡＢＣ full width", "abc"),
        ("the connections were failing", "connection fails"),
        ("shipped 🚀", "🚀"),
        ("broke in 3f2a9c1d5e7b", "3f2a9c1"),
        ("to be or not to be", "NOT"),
    ],
)
def test_a_query_finds_its_memory_and_no_other(cortex, text, query):
    cortex.remember("unrelated words 无关 ничего")
    cortex.remember(text)
    assert texts(cortex.recall(query)) == [text]


def test_any_text_is_a_valid_query(cortex):
    cortex.remember("marker")

    @given(st.text(st.characters() | st.sampled_from('"*():^-+\0\ud800 ANDORNEAR{}')))
    def check(query):
        assert texts(cortex.recall(f"marker {query}")) == ["marker"]

    check()
    assert cortex.recall('"') == cortex.recall("*") == []


def test_more_matching_words_rank_higher(cortex):
    for text in ("the cache", "the redis cache evicts keys", "redis", "other", "things", "entirely"):
        cortex.remember(text)
    best, *rest = cortex.recall("how does the redis cache evict")
    assert (best["text"], best["score"]) == ("the redis cache evicts keys", 1.0)
    assert all(0 < hit["score"] < 1 for hit in rest)


def test_only_a_key_retires_a_fact(cortex):
    cortex.remember("api uses Redis")
    cortex.remember("api uses Postgres")
    assert len(cortex.recall("api")) == 2


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0), (0, 2, 1)])
def test_a_keys_history_is_the_same_in_any_order_of_arrival(cortex, order):
    for index in order:
        cortex.remember(f"port {index}", key="port", at=f"202{index}-01-01T00:00Z")
    assert texts(cortex.recall("port")) == ["port 2"]
    assert [texts(cortex.recall("port", as_of=f"202{n}-06-01")) for n in range(3)] == [
        ["port 0"],
        ["port 1"],
        ["port 2"],
    ]


def test_a_replaced_memory_cannot_be_revised_again(cortex):
    old = cortex.remember("first")
    new = cortex.revise(old["id"], "second")
    assert cortex.get(old["id"])["superseded_by"] == new["id"]
    with pytest.raises(Superseded, match=new["id"]):
        cortex.revise(old["id"], "third")


def test_forgetting_leaves_no_trace_of_any_wording(cortex, home):
    cortex.remember("something else")
    memory = cortex.revise(cortex.remember("zanzibar plans")["id"], "zanzibar plans, revised")
    assert files_holding(home, "zanzibar")
    cortex.forget(memory["id"])
    assert files_holding(home, "zanzibar") == []
    with pytest.raises(UnknownMemory):
        cortex.get(memory["id"])


def test_the_index_can_be_rebuilt(home):
    with Cortex() as cortex:
        cortex.remember("parseHttp", tags=["wire"])
    with closing(sqlite3.connect(home / ".cortexdb/agent_system.db")) as db, db:
        db.execute("DELETE FROM memory_index")
    with Cortex() as cortex:
        assert cortex.recall("http") == []
        cortex.rebuild_index()
        assert texts(cortex.recall("http")) == texts(cortex.recall("wire")) == ["parseHttp"]


def test_it_takes_and_refuses_what_the_service_does(api, home):
    def edges(most):
        return "x" * most, "x" * (most + 1)

    pairs = {
        "text": [edges(64_000), ("a<private>b", "<private>b"), ("a", " ")],
        "key": [edges(256)],
        "files": [edges(4096), (["a"] * 1000, ["a"] * 1001)],
        "tags": [edges(256), (["a"] * 1000, ["a"] * 1001)],
        "kind": [("working", "odd")],
        "importance": [(1, 1.1)],
        "ttl": [(1e9, 2e9), (60, -1)],
        "at": [(date(2020, 1, 1), 5), ("2020-01-01", "soon"), ("8999-01-01", "9999-12-31T23:00-12:00")],
    }
    cases = [(name, *pair) for name in pairs for pair in pairs[name]]
    with Cortex(home / "apart") as cortex:
        for store, error in ((cortex, InvalidMemory), (api, InvalidInput)):
            for name, good, bad in cases:
                store.remember(**{"text": "fine", name: good})
                with pytest.raises(error):
                    store.remember(**{"text": "fine", name: bad})
        assert cortex.count() == len(cases)


def test_a_merged_projects_name_still_means_its_heir(service):
    for name in ("one", "two"):
        service.api(project=name).remember(f"of {name}")
    projects = service.orchestrator.hub.projects
    service.run(projects.unite(*projects.by_id))
    service.stop()
    with Cortex() as cortex:
        assert cortex.remember("later", project="two")["project"] == "one"


def test_beside_a_service_it_is_read_only(api):
    api.remember("written by the service")
    with Cortex() as cortex:
        assert texts(cortex.recall("service", project="app")) == ["written by the service"]
        with pytest.raises(StoreUnavailable, match="read-only"):
            cortex.remember("no")


def test_the_service_reads_what_it_wrote(services):
    with Cortex() as cortex:
        cortex.remember("written directly", project="tools")
    assert texts(services().api(project="tools").recall("directly")) == ["written directly"]


def test_a_newer_store_is_refused_untouched(home):
    file = home / "newer.db"
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")
    before = file.read_bytes()
    with pytest.raises(StoreUnavailable, match="Update Atlas"):
        Cortex(file)
    assert file.read_bytes() == before


def test_an_id_prefix_that_is_too_short_says_so(cortex):
    id = cortex.remember("A fact")["id"]
    with pytest.raises(UnknownMemory, match=r"too short.* 6 characters"):
        cortex.get(id[:5])
    assert cortex.get(id[:6])["id"] == id
