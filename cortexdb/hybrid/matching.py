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
from cortexdb.hybrid.shortlist import Keywords, Shortlist, share_of_best

_TOKENS_AT_ONCE = 512  # whose vectors fit the processor's cache
# The likeness of a word that the keyword index finds in a memory: one that has no vectors yet must compete at once,
# and a long one may hold the word beyond what was embedded.
_SAME_WORD_UNEMBEDDED, _SAME_WORD = 0.75, 0.3
_TOLERATED_LENGTH = 1.25  # which spares memories of up to about twice the usual length
_WORDS_IN_A_PAIR = 0.4  # a word in a script without spaces is indexed as overlapping pairs of characters
# Weighted covers, and the closeness with a model that lets about as many unrelated queries through.
_COVERS, _AS_CLOSE_AS = (0, 0.22, 0.29, 0.42, 1), (0, 0.7, 1, 1.2, 2)


@dataclass(frozen=True, slots=True)
class Match:
    """All but the last run from 0, which is what unrelated texts have in common, to 1."""

    weights: Floats  # of the query's tokens, by their rarity; they add up to 1
    nearest: Floats  # for each memory and query token, the likeness of the memory's nearest token (MaxSim)
    likeness: Floats  # those together
    focus: Floats  # the same from the memory's side
    cosine: Floats
    gist: Floats  # the cosine with the query's rare words alone
    cover: Floats  # the share of the query's words that the memory holds, by their rarity
    closeness: Floats  # see `Hit.closeness`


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

    cosine = beyond_chance(found.vectors @ embedding.whole)
    # Words that no memory holds suggest that the query is about something else.
    unknown = keywords.rarity @ [not len(rows) for rows in keywords.holders] / keywords.rarity.sum()
    return Match(
        weights=found.weights,
        nearest=nearest,
        likeness=nearest**2 @ found.weights,
        focus=np.where(found.embedded, focus, cover * max(focus.max(), 0.1)),
        cosine=cosine,
        gist=beyond_chance(found.gist),
        cover=cover,
        closeness=cosine + nearest @ found.weights + 0.2 * (cover - unknown) - _by_chance(keywords),
    )


def match_keywords(keywords: Keywords, found: Shortlist) -> Match:
    """Without a model, a word is like itself and like nothing else.

    A long memory holds many words by chance, so its words count for less, as they do in BM25.
    """
    discount = (found.bm25 / (found.held @ keywords.rarity).clip(1e-9) * _TOLERATED_LENGTH).clip(max=1)
    nearest = found.held * discount[:, None]
    cover = nearest @ found.weights
    return Match(
        weights=found.weights,
        nearest=nearest,
        likeness=cover,
        focus=share_of_best(found.bm25),
        cosine=0.7 * cover,
        gist=0.7 * cover,
        cover=cover,
        closeness=np.interp(cover * _weight_of_query(keywords), _COVERS, _AS_CLOSE_AS).astype(np.float32),
    )


def _weight_of_query(keywords: Keywords) -> float:
    """From 0 to 1. Some memory holds all of a few common words, so the cover of a short query says little."""
    is_pair = [len(phrase.strip('"')) <= 2 and not phrase.isascii() for phrase in keywords.phrases]
    information = float(keywords.rarity @ np.where(is_pair, _WORDS_IN_A_PAIR, 1))
    return information / (information + 2 * math.log(keywords.searched))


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
    products -= embedding.tokens.sum(axis=1) / 2  # half of what they would be if the bits had been -1 and 1

    def likeness(halves: Floats) -> Floats:
        return ((2 * halves - encoder.chance_match) / (encoder.full_match - encoder.chance_match)).clip(0, 1)

    counts = np.array([len(each) // width for each in signs])
    having = np.flatnonzero(counts)
    starts = (np.cumsum(counts) - counts)[having]
    nearest, focus = np.zeros((len(signs), len(embedding.words)), np.float32), np.zeros(len(signs), np.float32)
    if len(having):
        nearest[having] = likeness(np.maximum.reduceat(products, starts))
        totals = np.add.reduceat(rarity**2, starts)
        # Padded, or a memory of two words would win by one of them.
        matched = np.add.reduceat((likeness(products.max(axis=1)) * rarity) ** 2, starts)
        focus[having] = matched / (totals + np.median(totals) / 2)
    return nearest, focus


def is_related(match: Match) -> Mask:
    """Which memories a search lists: those with a word of the query, and those nearly as close as a good best match."""
    meaning = match.cosine + 0.35 * (match.nearest @ match.weights)
    if not match.cover.any() and meaning.max() < 0.3:
        return np.zeros(len(meaning), np.bool_)
    return np.asarray((match.cover > 0) | (meaning > max(0.12, 0.4 * meaning.max())))


def _by_chance(keywords: Keywords) -> float:
    """How much closer the best of so many memories comes by chance than the best of a thousand."""
    return 0.03 * math.log(keywords.searched / 1000)
