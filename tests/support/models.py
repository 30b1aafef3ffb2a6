import os
import subprocess
import sys
from pathlib import Path

import pytest

from agent_memory import config
from agent_memory.recall import embedding_model
from tests.support.tools import need

HUB = Path(sys.prefix, "huggingface")  # beside the tests' packages, so that it is fetched once


def real_model(name=config.DEFAULT_MODEL):
    if sys.version_info >= (3, 15) and not embedding_model.has_runtime():
        pytest.skip("ONNX Runtime has no wheel for this Python")
    folder = HUB / str(os.getpid())
    environ = {**os.environ, "HOME": str(folder), "HF_HOME": str(HUB), "AGENT_EMBED_MODEL": name}
    environ = {key: value for key, value in environ.items() if key not in ("AGENT_CORTEX_DIR", "HF_HUB_CACHE")}
    subprocess.run([sys.executable, "-m", embedding_model.__name__], env=environ, timeout=200)
    found = embedding_model.on_disk(config.load(environ))
    subprocess.run(["rm", "-rf", folder], check=True)
    need(found, f"{name} from the Hugging Face hub")
    return found.tokenizer.parent


def tiny_model(folder, like, width):
    """A real ONNX model that gives each token of another model's vocabulary a random vector."""
    import numpy as np
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    table = np.random.default_rng(1).normal(size=(30_522, width)).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, None])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, [1, None, width])],
        [numpy_helper.from_array(table, "table")],
    )
    folder.mkdir()
    (folder / "tokenizer.json").symlink_to(like / "tokenizer.json")
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), folder / "model.onnx"
    )
    return folder
