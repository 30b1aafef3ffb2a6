"""Text to vectors, with a sentence-embedding model on ONNX Runtime."""

import hashlib
import mmap
import os
import re
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cortexdb import stop_words
from cortexdb.errors import BadModel
from cortexdb.fulltext import is_stop_word, split_identifiers
from cortexdb.hybrid.tokenizer import Word, load_tokenizer

Floats = NDArray[np.float32]
TOKEN_ID = np.dtype("<u4")

_WINDOW = 128  # tokens read at a time: what such models are trained on
_MEMORY_TOKENS = 1024  # the rest of a longer memory is found by keyword
_QUERY_TOKENS = 64
_KEPT_TOKENS = 256
_TOKENS_IN_A_KNOWN_WORD = 1.25  # on average, at most
_FORMAT = b"1"  # part of a model's fingerprint: raise it when what is stored for a memory changes

_RUSSIAN = "ошибка подключения"  # a model that must spell this out has learnt no script but the Latin
_LATIN = re.compile("[\0-\u024f\u1e00-\u1eff]*")

# Models differ in how alike they find unrelated texts, so likeness is measured from what these have in common.
_UNRELATED = (
    "The invoice was paid twice in error.",
    "Rename the parser module and update its imports.",
    "Our dog hates swimming in the cold lake.",
    "Bake the bread for forty minutes until golden.",
    "The nightly job ran out of disk space.",
    "She won the regional chess tournament.",
)


@dataclass(frozen=True, slots=True)
class Embedding:
    """A text as the model sees it. Stop words and punctuation have no rows."""

    whole: Floats  # of unit length, as are the rows of `tokens`
    tokens: Floats
    ids: list[int]
    words: list[str]  # for each token, the word that it is part of
    legible: bool  # false for a script that the model does not know, a hash, and their like

    def vector(self) -> bytes:
        return np.round(self.whole * (127 / max(np.abs(self.whole).max(), 1e-9))).astype(np.int8).tobytes()

    def token_ids(self) -> bytes:
        return np.array(self.ids, TOKEN_ID).tobytes()

    def signs(self) -> bytes:
        return np.packbits(self.tokens > 0, axis=1).tobytes()


class Encoder:
    """Safe across threads. Each text is run alone, since a quantised model's output depends on the rest of a batch."""

    def __init__(self, model: Path, tokenizer: Path) -> None:
        import onnxruntime  # here, since search by keyword uses this module where there is no runtime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # the caller's, at the caller's priority
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 4
        try:
            self._tokenizer = load_tokenizer(tokenizer)
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
            self._only_latin = sum(len(word.ids) for word in self._tokenizer.words(_RUSSIAN)) > len(_RUSSIAN) / 2
            self._inputs = [each.name for each in self._session.get_inputs()]
            samples = [self.embed_memory(text) for text in _UNRELATED]
            self.fingerprint = _fingerprint(model)
        except Exception as error:  # both libraries raise plain exceptions
            raise BadModel(f"{model} is not a usable embedding model ({str(error).strip()[:200]}).") from error
        self.vocabulary = self._tokenizer.size
        self.width = len(samples[0].whole)
        pairs = [(one, other) for one in samples for other in samples if one is not other]
        self.chance_cosine = float(np.mean([one.whole @ other.whole for one, other in pairs]))
        self.chance_match = float(np.mean([(np.sign(a.tokens) @ b.tokens.T).max(axis=0).mean() for a, b in pairs]))
        self.full_match = float(np.mean([np.abs(sample.tokens).sum(axis=1).mean() for sample in samples]))

    def embed_memory(self, text: str) -> Embedding:
        return self._embed(text, _MEMORY_TOKENS)

    def embed_query(self, text: str) -> Embedding:
        return self._embed(text, _QUERY_TOKENS)

    def _embed(self, text: str, most: int) -> Embedding:
        words = self._tokenizer.words(split_identifiers(text[: most * 8]))
        ids = [id for word in words for id in word.ids][:most]
        chosen, legible = self._content(words, most)
        totals, rows = [], []
        for start in range(0, max(len(ids), 1), _WINDOW):
            window = ids[start : start + _WINDOW]
            states = self._run([*self._tokenizer.before, *window, *self._tokenizer.after])
            totals.append(states.sum(axis=0))
            rows.append(states[len(self._tokenizer.before) :][: len(window)])
        whole = unit(np.sum(totals, axis=0)) if chosen else np.zeros_like(totals[0])
        tokens = unit(np.concatenate(rows)[list(chosen)])
        return Embedding(whole, tokens, [ids[place] for place in chosen], list(chosen.values()), legible)

    def _run(self, ids: list[int]) -> Floats:
        given = {"input_ids": ids, "attention_mask": [1] * len(ids), "token_type_ids": [0] * len(ids)}
        states: Floats = self._session.run(None, {name: np.array([given[name]]) for name in self._inputs})[0][0]
        return states

    def _content(self, words: list[Word], most: int) -> tuple[dict[int, str], bool]:
        """The tokens worth comparing, each once, as its place and its word; and whether the model reads most words."""
        chosen: dict[tuple[str, int], tuple[int, str]] = {}
        balance = 0
        for word, start in zip(words, accumulate((len(word.ids) for word in words), initial=0), strict=False):
            if start >= most or is_stop_word(word.text) or not any(map(str.isalnum, word.text)):
                continue
            if not self._is_legible(word):
                balance -= 1
                continue
            balance += 1
            for place, id in enumerate(word.ids[: most - start], start):
                chosen.setdefault((word.text.lower(), id), (place, word.text))
        return dict(islice(chosen.values(), _KEPT_TOKENS)), balance > 0 and not self._is_unknown_language(words)

    def _is_unknown_language(self, words: list[Word]) -> bool:
        """A model for English breaks up the words of German or Spanish, and finds any two such texts alike."""
        if not self._only_latin or not stop_words.of_other_languages(word.text for word in words):
            return False
        lengths = [len(word.ids) for word in words if word.text.isalpha()]
        return sum(lengths) > _TOKENS_IN_A_KNOWN_WORD * len(lengths)

    def _is_legible(self, word: Word) -> bool:
        spelt_out = len(word.ids) >= 4 and len(word.text.encode()) < 2.1 * len(word.ids)
        is_foreign = self._only_latin and not _LATIN.fullmatch(word.text)
        return not (spelt_out or is_foreign or word.ids[0] == self._tokenizer.unknown)


def _fingerprint(model: Path) -> str:
    """Of all the weights. An ONNX file may keep them in files beside it, which it then names."""
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
        beside = sorted(path for path in model.parent.iterdir() if path.is_file() and path != model)
        external = [path for path in beside if graph.find(os.fsencode(path.name)) >= 0]
    digest = hashlib.blake2b(_FORMAT, digest_size=6)
    for path in (model, *external):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def unit(vectors: Floats) -> Floats:
    result: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return result
