import hashlib

import pytest
import tiktoken

from agent_memory.text import tokens


def test_a_vocabulary_that_is_missing_or_damaged_is_never_downloaded(home, monkeypatch):
    monkeypatch.setattr(tiktoken, "get_encoding", lambda name: pytest.fail("this would download"))
    assert tokens.TokenCounter(home).counter() is tokens.estimate
    (home / tokens._CACHED_NAME).write_text("half a download")
    assert tokens.TokenCounter(home).counter() is tokens.estimate


def test_it_looks_for_the_very_file_that_tiktoken_would_load(monkeypatch):
    from tiktoken_ext import openai_public

    asked = []
    monkeypatch.setattr(
        openai_public, "load_tiktoken_bpe", lambda url, expected_hash: asked.append((url, expected_hash))
    )
    openai_public.cl100k_base()
    assert [(hashlib.sha1(url.encode()).hexdigest(), sha) for url, sha in asked] == [
        (tokens._CACHED_NAME, tokens._SHA256)
    ]


def test_a_vocabulary_at_hand_is_used_even_on_special_tokens(home, monkeypatch):
    (home / tokens._CACHED_NAME).write_bytes(b"vocabulary")
    ranks = {bytes([byte]): byte for byte in range(256)}
    bytewise = tiktoken.Encoding("bytes", pat_str=".", mergeable_ranks=ranks, special_tokens={"<|endoftext|>": 256})
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    monkeypatch.setattr(tokens, "_SHA256", hashlib.sha256(b"vocabulary").hexdigest())
    monkeypatch.setattr(tiktoken, "get_encoding", lambda name: bytewise)
    assert tokens.TokenCounter(home).counter()("<|endoftext|>") == 13


@pytest.mark.parametrize(
    ("text", "cl100k"),
    [
        ("Run the migrations before the tests, or the fixtures will not load.", 14),
        ("3f2a9c1d5e7b8a6f4c2d0e9b7a5c3e1f2d4b6a8c 123e4567-e89b-12d3-a456-426614174000", 59),
        ("2026-03-01T14:30:59Z ERROR [db.pool] conn=17 timeout after 5000ms", 27),
        ("修复了数据库连接超时，需要检查缓存配置", 15),
        ("Никогда не запускайте миграции без резервной копии", 23),
        ("Usiendeshe uhamishaji wowote bila kuhifadhi nakala kwanza", 23),
        ("Älä koskaan aja migraatioita ilman varmuuskopiota", 18),
    ],
)
def test_the_estimate_is_at_least_the_true_count_and_at_most_twice_it(text, cl100k):
    assert cl100k <= tokens.estimate(text) <= 2 * cl100k
