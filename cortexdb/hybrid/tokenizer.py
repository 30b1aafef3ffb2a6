"""Splits a text into words, and those into a model's tokens."""

import json
import unicodedata
from array import array
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import tokenizers

from cortexdb.fulltext import is_unspaced

_WORD_START = "▁"  # SentencePiece's mark


class Word(NamedTuple):
    text: str
    ids: list[int]


def load_tokenizer(path: Path) -> "Tokenizer":
    description = json.loads(path.read_bytes())
    return (_Unigram if description["model"].get("type") == "Unigram" else Tokenizer)(description)


class Tokenizer:
    """Safe across threads."""

    def __init__(self, description: dict[str, Any]) -> None:
        self._whole = tokenizers.Tokenizer.from_str(json.dumps(description | {"padding": None, "truncation": None}))
        self.size: int = self._whole.get_vocab_size()
        self.unknown: int | None = self._whole.token_to_id(description["model"].get("unk_token") or "<unk>")
        sample = self._whole.encode("a")
        own = [place for place, special in enumerate(sample.special_tokens_mask) if not special]
        self.before, self.after = sample.ids[: own[0]], sample.ids[own[-1] + 1 :]  # what the model expects at the ends

    def words(self, text: str) -> list[Word]:
        encoding = self._whole.encode(text, add_special_tokens=False)
        ids, offsets, words = encoding.ids, encoding.offsets, []
        for _, group in groupby(range(len(ids)), encoding.word_ids.__getitem__):
            places = list(group)
            spelling = text[offsets[places[0]][0] : offsets[places[-1]][1]]
            words.append(Word(spelling.strip(), [ids[place] for place in places]))
        return words


class _Unigram(Tokenizer):
    """The kind that multilingual models have, with a quarter of a million pieces.

    The library would take 290 MB for them, and hold the GIL for over a second as it read them. So they stay in a
    dictionary, and for each text it is given only the pieces that occur there, which leads to the same tokens.
    """

    def __init__(self, description: dict[str, Any]) -> None:
        model = description["model"]
        pieces, unknown = model["vocab"], model["unk_id"]
        self._ids = {piece: id for id, (piece, _) in enumerate(pieces)}
        self._scores = array("d", (score for _, score in pieces))
        self._longest = max(map(len, self._ids))
        self._unknown_piece = pieces[unknown][0], min(self._scores)  # the library prices it by the lowest score
        super().__init__(description | {"model": model | {"vocab": pieces[: unknown + 1]}})
        self.size, self.unknown = len(pieces), unknown

    def words(self, text: str) -> list[Word]:
        """It splits only at spaces. Punctuation is taken off here, and a piece of Japanese counts as a word."""
        words: list[Word] = []
        for piece, id in self._pieces(text):
            last = words[-1].text if words else " "
            if not piece.startswith(_WORD_START) and _continues(last, piece):
                words[-1] = Word(last + piece, [*words[-1].ids, id])
            else:
                words.append(Word(piece.removeprefix(_WORD_START), [id]))
        return words

    def _pieces(self, text: str) -> list[tuple[str, int]]:
        normalizer, splitter = self._whole.normalizer, self._whole.pre_tokenizer
        normal = normalizer.normalize_str(text) if normalizer else text
        chunks = [chunk for chunk, _ in splitter.pre_tokenize_str(normal)] if splitter else [normal]
        occurring = self._ids.keys() & {
            chunk[start:end]
            for chunk in set(chunks)
            for start in range(len(chunk))
            for end in range(start + 1, min(start + self._longest, len(chunk)) + 1)
        }
        scored = [(piece, self._scores[self._ids[piece]]) for piece in sorted(occurring)]
        model = tokenizers.models.Unigram([self._unknown_piece, *scored], unk_id=0)
        found = (token.value for chunk in chunks for token in model.tokenize(chunk))
        return [(piece, self._ids.get(piece, self._ids[self._unknown_piece[0]])) for piece in found]


def _continues(word: str, piece: str) -> bool:
    """A word may be empty so far, since the mark of its start can be a piece by itself."""
    return not word or all(unicodedata.category(c)[0] in "LMN" and not is_unspaced(c) for c in (word[-1], piece[0]))
