"""Describing saved labels for other systems."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from segassay.files import Location
from segassay.registry.binding import Bound, bind_spec, parse_spec
from segassay.registry.registry import Extra, Registry, load_registry
from segassay_api import Codec, InputError
from segassay_api.drafts import replacing
from segassay_api.errors import unknown_name


def export(
    labels: Location, output: Location, format: str = "mpeg7", *, plugins: Iterable[Extra] = (), **settings: Any
) -> Path:
    """Describe saved labels in one file, and return its path. The file refers to the masks, so keep them with it.

    Args:
        labels: A mask, a sequence's folder, or a folder of masks and sequences.
        format: A spec such as "mpeg7" or "mpeg7:outlines=true".
        settings: The format's own, such as media="cat.jpg" or colours=True.
    """
    if not isinstance(labels, str | os.PathLike):
        raise InputError("A description refers to saved masks. Save the labels with write_labels, and give the path.")
    return write_description(bind_format(load_registry(plugins), format, settings), Path(labels), Path(output))


def bind_format(
    registry: Registry, spec: str, settings: Mapping[str, object] | None = None, base: Path | None = None
) -> Bound[Codec]:
    """Check a format and its settings, before any work. Paths among them are relative to `base`."""
    formats = [codec.name for codec in registry.all(Codec) if codec.writes == "description"]
    if (name := parse_spec(spec)[0]) not in formats:
        raise unknown_name("export format", name, formats)
    return bind_spec(registry, Codec, spec, settings, base)


def write_description(codec: Bound[Codec], labels: Path, output: Path) -> Path:
    """`output` appears whole or not at all."""
    suffixes = codec.plugin.suffixes
    if output.is_dir() or not output.name.lower().endswith(suffixes):
        raise InputError(f"Cannot write {codec.plugin.name} to {output}. Name a file that ends in {suffixes[0]}.")
    with replacing(output) as draft:
        codec.call(codec.plugin.function, draft, labels)
    return output
