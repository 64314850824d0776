"""Describing saved labels for other systems."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from segassay.io.finding import is_folder, is_pattern
from segassay.io.listing import list_items, with_images
from segassay.io.ownership import Ownership
from segassay.io.pairing import pair
from segassay.io.sides import Side
from segassay.registry.binding import Bound, bind_spec, parse_spec
from segassay.registry.registry import Registry
from segassay_api import Codec, InputError, Source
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
    ownership = ownership or Ownership(output.parent, "export")
    _check_output(output, ownership)
    with ownership.writing(output) as draft:
        codec.call(codec.plugin.function, draft, labels)
    return output


def one_for_each_image(codec: Bound[Codec], labels: Path, output: Path) -> list[tuple[Bound[Codec], Path, Path]]:
    """Return the codec, the labels and the output of each file to write, in a format that holds one image.

    A folder or a pattern of masks gives a folder of files. The settings `truth` and `images` then pair with the masks
    by name, as they do in scoring.
    """
    if not (is_pattern(labels) or is_folder(labels)):
        return [(codec, labels, output)]
    registry, suffixes = codec.registry, codec.plugin.suffixes
    if not output.is_dir() and (output.exists() or output.name.lower().endswith(suffixes)):
        raise InputError(
            f"A {codec.plugin.name} file holds one image. Give a folder in place of {output}, to get a file for each "
            f"mask in {labels}."
        )
    truth, images = codec.values.get("truth"), codec.values.get("images")
    listing = list_items([Side(registry, truth or labels)], [Side(registry, labels)] if truth else [], "instance")
    if images:
        listing = with_images(listing, Side(registry, images, "image"))
    predictions = pair(registry, listing.items, labels, "prediction") if truth else {}
    files = []
    for item in listing.items:
        own = {"images": item.image} if images else {}
        if truth:
            own["truth"] = _only_file(item.truths, item.name, truth)
        mask = _only_file(predictions[item.name] if truth else item.truths, item.name, labels)
        path = output / f"{item.name}{suffixes[0]}"
        _check_output(path, Ownership(path.parent, "export"))
        files.append((replace(codec, values={**codec.values, **own}), mask, path))
    return files


def _only_file(sources: Sequence[Source], name: str, location: Path) -> Path:
    if len(sources) != 1 or not isinstance(sources[0], Path):
        raise InputError(f"{name} is not a file of its own in {location}. Give a folder with one mask for each image.")
    return sources[0]


def _check_output(path: Path, ownership: Ownership) -> None:
    if not _names_segassay(path):  # One that was moved, or that 0.2.0 wrote, may yet turn out to be the same.
        ownership.check([path])


def _names_segassay(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return b"segassay" in file.read(4096)
