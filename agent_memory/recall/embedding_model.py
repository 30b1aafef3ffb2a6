"""Where the embedding model's files are, and fetching them from the Hugging Face hub.

Run as a module, it fetches the model of its environment's settings. The service does that in a child process, which
can be ended, and whose HTTP libraries do not stay in the service's memory.
"""

import json
import logging
import os
import sys
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from agent_memory import config
from agent_memory.config import Settings
from agent_memory.errors import AtlasError, NotFound, Unavailable
from agent_memory.platform import files

_TOKENIZER = "tokenizer.json"
_QUANTISED = ("onnx/model_quantized.onnx", "model_quantized.onnx")
_CONVERTED = "converted/model.onnx"  # beside the model's own files, so that it is deleted with them
_SAFETENSORS = "model.safetensors"
_FULL_SIZE = ("onnx/model.onnx", "model.onnx")
# The commits that Atlas is tested with. Any other model comes from its main branch.
_REVISIONS = {
    config.DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9",
    config.MULTILINGUAL_MODEL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}


class ModelFiles(NamedTuple):
    weights: Path
    tokenizer: Path


def is_wanted(settings: Settings) -> bool:
    return why_unwanted(settings) is None


def why_unwanted(settings: Settings) -> str | None:
    if settings.embed_model == config.NO_MODEL:
        return "AGENT_EMBED_MODEL is none."
    if not has_runtime():
        python = "Python {}.{}".format(*sys.version_info)
        return f"ONNX Runtime is not available for {python}. Install with PYTHON=python3.14 for search by meaning."
    return None


@cache
def has_runtime() -> bool:
    return find_spec("onnxruntime") is not None


def on_disk(settings: Settings) -> ModelFiles | None:
    """The model's files, or `None` if they have yet to be fetched."""
    if os.path.isabs(settings.embed_model):
        if found := _in_folder(Path(settings.embed_model)):
            return found
        raise NotFound(f"{settings.embed_model} does not hold {_TOKENIZER} and model.onnx or onnx/model.onnx.")
    with suppress(OSError, ValueError, KeyError, TypeError):
        return _in_folder(Path(json.loads(_record(settings).read_bytes())[settings.embed_model]))
    return None


def fetch(settings: Settings) -> None:
    """Into the hub's usual cache, with a progress bar on a terminal. What the cache holds needs no network."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    name = settings.embed_model
    revision = _REVISIONS.get(name)
    try:
        cached = try_to_load_from_cache(name, _TOKENIZER, revision=revision)
        tokenizer = cached if isinstance(cached, str) else hf_hub_download(name, _TOKENIZER, revision=revision)
        folder = Path(tokenizer).parent  # named after the commit
        if not _in_folder(folder):
            _fetch_weights(name, folder)
    except Exception as error:  # of the hub, its HTTP client or the disk
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:200].rstrip(".")
        raise Unavailable(f"{name} could not be fetched from the Hugging Face hub ({cause}).") from error
    if not _in_folder(folder):
        raise NotFound(f"{name} has neither ONNX weights nor a BERT model's safetensors on the Hugging Face hub.")
    files.write(_record(settings), json.dumps({name: str(folder)}).encode())


def _fetch_weights(name: str, folder: Path) -> None:
    """In the form that takes the least memory to run."""
    if _download_first(name, folder, *_QUANTISED):
        return
    from agent_memory.recall import model_conversion

    described = _download_first(name, folder, "config.json")
    architecture = json.loads(described.read_bytes()) if described else {}
    if model_conversion.is_convertible(architecture) and (weights := _download_first(name, folder, _SAFETENSORS)):
        model_conversion.convert(architecture, weights, folder / _CONVERTED)
    else:
        _download_first(name, folder, *_FULL_SIZE)


def _download_first(name: str, folder: Path, *choices: str) -> Path | None:
    """The first of these files that the model has."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

    for file in choices:
        try:
            return Path(hf_hub_download(name, file, revision=folder.name))
        except EntryNotFoundError as error:
            answer = error if isinstance(error, HfHubHTTPError) else error.__cause__  # a mirror's 404 comes wrapped
            if not isinstance(answer, HfHubHTTPError) or answer.response.status_code != 404:
                raise
    return None


def _record(settings: Settings) -> Path:
    """Where the hub put it. A service under systemd lacks the shell's HF_HOME, and must find what the installer got."""
    return settings.cortex_dir / "model.json"


def _in_folder(folder: Path) -> ModelFiles | None:
    weights = next(
        (folder / name for name in (*_QUANTISED, _CONVERTED, *_FULL_SIZE) if os.path.isfile(folder / name)), None
    )
    return ModelFiles(weights, folder / _TOKENIZER) if weights and os.path.isfile(folder / _TOKENIZER) else None


if __name__ == "__main__":
    try:
        fetch(config.load())
    except AtlasError as failure:
        print(failure)
        sys.exit(1)
