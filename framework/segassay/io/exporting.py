"""Describing saved labels for other systems."""

from collections.abc import Mapping
from pathlib import Path

from segassay.io.finding import is_folder, is_pattern
from segassay.io.ownership import Ownership
from segassay.registry.binding import Bound, bind_spec, parse_spec
from segassay.registry.registry import Registry
from segassay_api import Codec, InputError
from segassay_api.errors import unknown_name


def bind_format(
    registry: Registry, spec: str, settings: Mapping[str, object] | None = None, base: Path | None = None
) -> Bound[Codec]:
    """Check a format and its settings, before any work. Paths among them are relative to `base`."""
    formats = [codec.name for codec in registry.all(Codec) if codec.writes == "description"]
    if (name := parse_spec(spec)[0]) not in formats:
        raise unknown_name("export format", name, formats)
    return bind_spec(registry, Codec, spec, settings, base)


def write_description(codec: Bound[Codec], labels: Path, output: Path, ownership: Ownership | None = None) -> Path:
    """Write a description, which appears whole or not at all. It replaces only an unchanged one of our own."""
    suffixes = codec.plugin.suffixes
    if output.is_dir() or not output.name.lower().endswith(suffixes):
        raise InputError(f"Cannot write {codec.plugin.name} to {output}. Name a file that ends in {suffixes[0]}.")
    if codec.plugin.one_image and (is_pattern(labels) or (is_folder(labels) and not labels.suffix)):
        raise InputError(f"A {codec.plugin.name} file holds one image. Give one mask in place of {labels}.")
    ownership = ownership or Ownership(output.parent, "export")
    if not _names_segassay(output):  # One that was moved, or that 0.2.0 wrote, may yet turn out to be the same.
        ownership.check([output])
    with ownership.writing(output) as draft:
        codec.call(codec.plugin.function, draft, labels)
    return output


def _names_segassay(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"segassay" in file.read(4096)
