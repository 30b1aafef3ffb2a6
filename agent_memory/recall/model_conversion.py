"""Makes a quantised ONNX model of a BERT model's safetensors, with no PyTorch.

Most sentence-embedding models are published so. At a byte for each weight, one takes a quarter of the memory.
"""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

_CONTRIBUTED = "com.microsoft"  # ONNX Runtime's fused operators
_LARGEST_WEIGHT = 63  # not 127: on processors without VNNI, sums of the products would saturate
_MAPPED_FROM = 4_000_000  # bytes. Such a table has a file of its own, and only the rows in use become resident.


def is_convertible(config: Mapping[str, Any]) -> bool:
    positions = config.get("position_embedding_type", "absolute")
    return (config.get("model_type"), config.get("hidden_act"), positions) == ("bert", "gelu", "absolute")


def convert(config: Mapping[str, Any], weights: Path, target: Path) -> None:
    """The folder of `target` must not exist. It appears whole, or not at all."""
    with safe_open(weights, framework="numpy") as tensors:
        model = _Bert(config, tensors).model()
    with tempfile.TemporaryDirectory(dir=target.parent.parent) as scratch:
        draft = Path(scratch, "draft", target.name)
        draft.parent.mkdir()
        onnx.save(model, draft, save_as_external_data=True, location="words.bin", size_threshold=_MAPPED_FROM)
        try:
            draft.parent.rename(target.parent)
        except OSError:
            if not target.exists():  # else another process was quicker
                raise


class _Bert:
    """The graph for one text at a time, which therefore needs no padding and no mask."""

    def __init__(self, config: Mapping[str, Any], tensors: Any) -> None:
        self._config = config
        self._tensors = tensors
        self._prefix = "bert." if "bert.embeddings.word_embeddings.weight" in tensors.keys() else ""  # noqa: SIM118
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self) -> onnx.ModelProto:
        states = self._embeddings("input_ids")
        for number in range(self._config["num_hidden_layers"]):
            states = self._layer(f"encoder.layer.{number}", states)
        given = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, None])
        result = helper.make_tensor_value_info(states, TensorProto.FLOAT, [1, None, self._config["hidden_size"]])
        graph = helper.make_graph(self._nodes, "bert", [given], [result], self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIBUTED, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8)

    def _embeddings(self, ids: str) -> str:
        table, scales = _quantised(self._read("embeddings.word_embeddings.weight"), 127)
        rows = self._node("Cast", self._node("Gather", self._constant(table), ids), to=TensorProto.FLOAT)
        words = self._node("Mul", rows, self._node("Gather", self._constant(scales), ids))
        places = self._read("embeddings.position_embeddings.weight")
        places += self._read("embeddings.token_type_embeddings.weight")[0]  # every token is of the first type
        start, length = self._constant(np.zeros(1, np.int64)), self._node("Shape", ids, start=1)
        return self._normalised_sum("embeddings", words, self._node("Slice", self._constant(places), start, length))

    def _layer(self, name: str, states: str) -> str:
        projections = (self._dense(f"{name}.attention.self.{part}", states) for part in ("query", "key", "value"))
        heads = self._config["num_attention_heads"]
        attention = self._node("MultiHeadAttention", *projections, domain=_CONTRIBUTED, num_heads=heads)
        attention = self._dense(f"{name}.attention.output.dense", attention)
        states = self._normalised_sum(f"{name}.attention.output", states, attention)
        wide = self._node("Gelu", self._dense(f"{name}.intermediate.dense", states), domain=_CONTRIBUTED)
        return self._normalised_sum(f"{name}.output", states, self._dense(f"{name}.output.dense", wide))

    def _dense(self, name: str, states: str) -> str:
        matrix, scales = _quantised(self._read(f"{name}.weight"), _LARGEST_WEIGHT)
        weights = self._constant(matrix.T), self._constant(scales[:, 0])
        no_zero_point, bias = "", self._constant(self._read(f"{name}.bias"))
        return self._node("DynamicQuantizeMatMul", states, *weights, no_zero_point, bias, domain=_CONTRIBUTED)

    def _normalised_sum(self, name: str, one: str, other: str) -> str:
        scale, bias = (self._constant(self._read(f"{name}.LayerNorm.{part}")) for part in ("weight", "bias"))
        total = self._node("Add", one, other)
        return self._node("LayerNormalization", total, scale, bias, epsilon=self._config["layer_norm_eps"])

    def _read(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._tensors.get_tensor(self._prefix + name), np.float32)

    def _constant(self, values: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(values, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output


def _quantised(matrix: NDArray[np.float32], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers, and for each row the factor that restores it. `matrix` is used up, since it can be large."""
    extremes = np.maximum(matrix.max(axis=1, keepdims=True), -matrix.min(axis=1, keepdims=True))
    scales = (extremes.clip(1e-9) / largest).astype(np.float32)
    matrix /= scales
    return matrix.round(out=matrix).astype(np.int8), scales
