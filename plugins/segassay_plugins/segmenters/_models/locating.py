"""Finding a model and its version, without loading it."""

import hashlib
import importlib.util
import mmap
import re
from pathlib import Path
from typing import Annotated

from segassay_api import InputError, missing_extra

Device = Annotated[str | None, "Such as cpu or cuda:1. By default, a GPU if there is one."]
# In an ONNX file, this key and one byte of length come before the name of a file of weights.
_EXTERNAL_WEIGHTS = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")


def require(*libraries: str) -> None:
    """Say what to install if one of these libraries is missing."""
    for library in libraries:
        if importlib.util.find_spec(library) is None:
            raise missing_extra(f"This segmenter uses {library}, so it", "models")


def locate(model: str) -> tuple[str, str | None]:
    """Return a folder with None, or a hub name with its present commit. `NAME@REVISION` names a tag or a commit."""
    require("torch", "transformers")
    folder = Path(model).expanduser()
    if folder.exists():
        if not (folder / "config.json").is_file():
            raise InputError(f"{model} is no folder with a config.json. Name the folder that save_pretrained wrote.")
        return str(folder), None
    from huggingface_hub import hf_hub_download

    name, _, revision = model.partition("@")
    try:
        # Without a connection, this finds the copy that was downloaded last.
        return name, Path(hf_hub_download(name, "config.json", revision=revision or None)).parent.name
    except (OSError, ValueError) as error:
        raise InputError(
            f"{model} is no folder, and cannot be fetched from the Hugging Face hub ({_first_line(error)}). Check the "
            "name and the connection. For a private model, first run: hf auth login"
        ) from None


def external_weights_digest(model: Path) -> str:
    """Return the digest of the files beside an ONNX model in which it keeps its weights, as PyTorch exports it."""
    if not model.is_file() or not model.stat().st_size:
        return ""
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        names = {content[found.end() : found.end() + found[1][0]] for found in _EXTERNAL_WEIGHTS.finditer(content)}
    digest = hashlib.sha256()
    for name in sorted(names):
        weights = model.parent / name.decode(errors="replace")
        if weights.is_file():
            with weights.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
