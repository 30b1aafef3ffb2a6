import sqlite3
import time
from contextlib import closing

import pytest

from cortexdb import Cortex, cortex
from cortexdb.fulltext import query_phrases
from cortexdb.hybrid import shortlist
from cortexdb.hybrid.catalog import Catalog
from cortexdb.search import Filter

RARE = [f"rare{letter}x" for letter in "abcdefghijkl"]


@pytest.fixture
def store(home):
    with Cortex(home / "store") as opened:
        for word in RARE:
            opened.remember(f"everywhere {word}")
        yield opened


@pytest.fixture
def holders(store, home):
    """Gives, for each word of a query that is sought, how many memories hold it."""
    catalog, postings = Catalog(None), shortlist.Postings()

    def count(query):
        catalog.refresh(db, 1000)
        found = postings.search(db, catalog, catalog.allowed(Filter(now=time.time())), query_phrases(query))
        return {phrase.strip('"'): len(rows) for phrase, rows in zip(found.phrases, found.holders, strict=True)}

    with closing(sqlite3.connect(f"file:{home}/store/{cortex.FILE_NAME}?mode=ro", uri=True)) as db:
        yield count


def test_only_a_long_query_past_the_budget_loses_its_commonest_words(holders, monkeypatch):
    assert holders(" ".join([*RARE, "everywhere"]))["everywhere"] == 12
    monkeypatch.setattr(shortlist, "_MOST_POSTINGS", 10)
    monkeypatch.setattr(shortlist, "_SAMPLE", 3)
    assert holders(" ".join(["everywhere", *RARE])) == dict.fromkeys(RARE, 1)
    assert holders("everywhere rareax") == {"everywhere": 12, "rareax": 1}


def test_a_repeated_query_sees_what_has_changed(store, holders):
    assert holders("rareax") == {"rareax": 1}
    added = store.remember("rareax again")
    assert holders("rareax") == {"rareax": 2}
    store.forget(added["id"])
    assert holders("rareax") == {"rareax": 1}
