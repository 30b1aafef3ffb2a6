"""Which files of a model are used, and that vectors of different weights are told apart."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from agent_memory import config
from agent_memory.recall import embedding_model
from tests.support.models import real_model, tiny_model

LATER_COMMIT = "f" * 40


@pytest.fixture(scope="module")
def snapshot():
    return real_model()


def test_the_default_model_is_the_known_revision_wherever_its_main_branch_has_gone(snapshot, home):
    cached = home / "hf/hub" / snapshot.parents[1].name
    for commit in (snapshot.name, LATER_COMMIT):
        shutil.copytree(snapshot, cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(LATER_COMMIT)
    offline = {"HF_HUB_CACHE": str(cached.parent), "HF_HUB_OFFLINE": "1", "AGENT_EMBED_MODEL": config.DEFAULT_MODEL}
    environ = {**os.environ, **offline}
    subprocess.run([sys.executable, "-m", embedding_model.__name__], env=environ, check=True)
    settings = config.load(environ)
    assert embedding_model.on_disk(settings).tokenizer.parent.name == "751bff37182d3f1213fa05d7196b954e230abad9"

    fetched_earlier = cached / "snapshots" / LATER_COMMIT
    (settings.cortex_dir / "model.json").write_text(json.dumps({config.DEFAULT_MODEL: str(fetched_earlier)}))
    assert embedding_model.on_disk(settings).tokenizer.parent == fetched_earlier


def test_weights_in_a_file_of_their_own_are_part_of_the_fingerprint(snapshot, home):
    import onnx

    from cortexdb.hybrid.encoder import Encoder

    folder = tiny_model(home / "model", snapshot, 8)
    graph, weights = folder / "model.onnx", folder / "weights.bin"
    onnx.save(onnx.load(graph), graph, save_as_external_data=True, location=weights.name)

    def fingerprint():
        return Encoder(graph, folder / "tokenizer.json").fingerprint

    before = fingerprint()
    (folder / "README.md").write_text("Notes")
    assert fingerprint() == before
    data = weights.read_bytes()
    weights.write_bytes(data[32:] + data[:32])
    assert fingerprint() != before


@pytest.mark.slow
def test_a_converted_model_embeds_as_its_published_onnx_version_does(snapshot):
    from cortexdb.hybrid.encoder import Encoder

    converted = real_model("sentence-transformers/all-MiniLM-L6-v2")
    ours = Encoder(converted / "converted/model.onnx", converted / "tokenizer.json")
    theirs = Encoder(snapshot / "onnx/model_quantized.onnx", snapshot / "tokenizer.json")
    for text in ("The dog bit the man.", "Rotate the signing key before Friday's release. " * 20):
        one, other = ours.embed_memory(text), theirs.embed_memory(text)
        assert one.whole @ other.whole > 0.97
        assert (one.tokens * other.tokens).sum(axis=1).min() > 0.9
