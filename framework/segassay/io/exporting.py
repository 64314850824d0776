"""Describing saved labels for other systems."""

from collections.abc import Mapping
from pathlib import Path

from segassay.registry.binding import Bound, bind_spec, parse_spec
from segassay.registry.registry import Registry
from segassay_api import Codec, InputError
from segassay_api.atomic import atomic_write
from segassay_api.errors import unknown_name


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
    with atomic_write(output) as draft:
        codec.call(codec.plugin.function, draft, labels)
    return output
