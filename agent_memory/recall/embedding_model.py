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
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # the smallest first
# The commit that ranking was tuned and tested with. A model that the user names comes from its main branch.
_REVISIONS = {config.DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}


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
    from huggingface_hub.errors import RemoteEntryNotFoundError

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    name = settings.embed_model
    revision = _REVISIONS.get(name)
    try:
        cached = try_to_load_from_cache(name, _TOKENIZER, revision=revision)
        tokenizer = cached if isinstance(cached, str) else hf_hub_download(name, _TOKENIZER, revision=revision)
        folder = Path(tokenizer).parent  # named after the commit
        for weights in _WEIGHTS:
            if not _in_folder(folder):
                with suppress(RemoteEntryNotFoundError):
                    hf_hub_download(name, weights, revision=folder.name)
    except Exception as error:  # of the hub, its HTTP client or the disk
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:200].rstrip(".")
        raise Unavailable(f"{name} could not be fetched from the Hugging Face hub ({cause}).") from error
    if not _in_folder(folder):
        raise NotFound(f"{name} has no ONNX weights on the Hugging Face hub.")
    files.write(_record(settings), json.dumps({name: str(folder)}).encode())


def _record(settings: Settings) -> Path:
    """Where the hub put it. A service under systemd lacks the shell's HF_HOME, and must find what the installer got."""
    return settings.cortex_dir / "model.json"


def _in_folder(folder: Path) -> ModelFiles | None:
    weights = next((folder / name for name in _WEIGHTS if os.path.isfile(folder / name)), None)
    return ModelFiles(weights, folder / _TOKENIZER) if weights and os.path.isfile(folder / _TOKENIZER) else None


if __name__ == "__main__":
    try:
        fetch(config.load())
    except AtlasError as failure:
        print(failure)
        sys.exit(1)
