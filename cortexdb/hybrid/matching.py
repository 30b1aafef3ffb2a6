"""How closely each shortlisted memory matches a query, and whether that is close enough to show it.

Unlike the ranking signals, these measures are absolute, so they can tell that no memory matches.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cortexdb.fulltext import query_phrases
from cortexdb.hybrid.catalog import Mask
from cortexdb.hybrid.encoder import Embedding, Encoder, Floats
from cortexdb.hybrid.shortlist import Keywords, Shortlist

_TOKENS_AT_ONCE = 2048
# The likeness of a word that the keyword index finds in a memory: one that has no vectors yet must compete at once,
# and a long one may hold the word beyond what was embedded.
_SAME_WORD_UNEMBEDDED, _SAME_WORD = 0.75, 0.3


@dataclass(frozen=True, slots=True)
class Match:
    """All run from 0, which is what unrelated texts have in common, to 1."""

    weights: Floats  # of the query's tokens, by their rarity; they add up to 1
    nearest: Floats  # for each memory and query token, the likeness of the memory's nearest token (MaxSim)
    likeness: Floats  # those together
    focus: Floats  # the same from the memory's side
    cosine: Floats
    gist: Floats  # the cosine with the query's rare words alone
    cover: Floats  # the share of the query's words that the memory holds, by their rarity


def match(
    encoder: Encoder, embedding: Embedding, keywords: Keywords, found: Shortlist, signs: Sequence[bytes], rarity: Floats
) -> Match:
    """`rarity` is of the tokens whose signs are given, one memory after another."""
    nearest, focus = _compare_tokens(encoder, embedding, signs, rarity)
    same_word = found.held @ _spelling(embedding, keywords.phrases)
    nearest = np.maximum(nearest, same_word * np.where(found.embedded, _SAME_WORD, _SAME_WORD_UNEMBEDDED)[:, None])
    cover = found.held @ keywords.rarity / keywords.rarity.sum()

    def beyond_chance(cosines: Floats) -> Floats:
        measured = ((cosines - encoder.chance_cosine) / (1 - encoder.chance_cosine)).clip(0)
        return np.where(found.embedded, measured, 0.7 * cover)

    return Match(
        weights=found.weights,
        nearest=nearest,
        likeness=nearest**2 @ found.weights,
        focus=np.where(found.embedded, focus, cover * max(focus.max(), 0.1)),
        cosine=beyond_chance(found.vectors @ embedding.whole),
        gist=beyond_chance(found.gist),
        cover=cover,
    )


def _spelling(embedding: Embedding, phrases: list[str]) -> Floats:
    """For each phrase and query token, the phrase's share in the token's word."""
    shares = np.zeros((len(phrases), len(embedding.words)), np.float32)
    for token, word in enumerate(embedding.words):
        own = [phrases.index(phrase) for phrase in query_phrases(word) if phrase in phrases]
        shares[own, token] = 1 / max(len(own), 1)
    return shares


def _compare_tokens(
    encoder: Encoder, embedding: Embedding, signs: Sequence[bytes], rarity: Floats
) -> tuple[Floats, Floats]:
    width = -(-encoder.width // 8)
    bits = np.frombuffer(b"".join(signs), np.uint8).reshape(-1, width)
    products = np.empty((len(bits), len(embedding.words)), np.float32)
    for start in range(0, len(bits), _TOKENS_AT_ONCE):
        some = np.unpackbits(bits[start : start + _TOKENS_AT_ONCE], axis=1, count=encoder.width)
        np.matmul(some.astype(np.float32), embedding.tokens.T, out=products[start : start + _TOKENS_AT_ONCE])
    products = 2 * products - embedding.tokens.sum(axis=1)  # as if the bits had been -1 and 1
    alike = ((products - encoder.chance_match) / (encoder.full_match - encoder.chance_match)).clip(0, 1)
    counts = np.array([len(each) // width for each in signs])
    having = np.flatnonzero(counts)
    starts = (np.cumsum(counts) - counts)[having]
    nearest, focus = np.zeros((len(signs), len(embedding.words)), np.float32), np.zeros(len(signs), np.float32)
    if len(having):
        nearest[having] = np.maximum.reduceat(alike, starts)
        totals = np.add.reduceat(rarity**2, starts)
        # Padded, or a memory of two words would win by one of them.
        focus[having] = np.add.reduceat((alike.max(axis=1) * rarity) ** 2, starts) / (totals + np.median(totals) / 2)
    return nearest, focus


def is_related(match: Match) -> Mask:
    """Which memories a search lists: those with a word of the query, and those nearly as close as a good best match."""
    closeness = _closeness(match)
    if not match.cover.any() and closeness.max() < 0.3:
        return np.zeros(len(closeness), np.bool_)
    return np.asarray((match.cover > 0) | (closeness > max(0.12, 0.4 * closeness.max())))


def is_confident(match: Match, found: Shortlist, keywords: Keywords) -> Mask:
    """Which memories are close enough to offer unasked. `benchmarks/prompts.py` measures the threshold.

    It rises with the size of the store, since chance matches get closer, and with the share of the query's words that
    no memory holds, since the query is then about something else.
    """
    unknown = float(keywords.rarity @ [not len(rows) for rows in keywords.holders] / keywords.rarity.sum())
    threshold = 0.21 + 0.05 * math.log(max(keywords.searched, 20)) + 0.2 * unknown
    return np.asarray(_closeness(match) + 0.05 * found.held.sum(axis=1).clip(max=4) > threshold)


def _closeness(match: Match) -> Floats:
    return np.asarray(match.cosine + 0.35 * (match.nearest @ match.weights))
