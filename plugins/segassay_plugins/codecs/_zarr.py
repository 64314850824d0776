"""Finding the labels in a Zarr store, and reading their chunks."""

import os
import re
import warnings
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import InputError, Integers, Mask, Window, identity_of
from segassay_plugins.codecs._damage import header_faults
from segassay_plugins.codecs._ome_zarr import Pyramid, finest_level, in_its_image, label_image, ome_attributes
from segassay_plugins.codecs._stored_array import StoredArray, boxes_at, library, only_one

_CHUNK_NAME = re.compile(r"(?:c[./])?(\d{1,18}(?:[./]\d{1,18})*)")


def read_array(path: Path, *, labels: bool) -> Mask:
    """Read an array, the finest level of a pyramid, or a group that has one member.

    Args:
        labels: An image that holds a label image stands for that one.
    """
    zarr = library("zarr", path)
    try:
        node = zarr.open(path, mode="r")
    except FileNotFoundError:
        raise InputError(f"{path} is no Zarr array or group: it has no zarr.json, .zarray or .zgroup.") from None
    if isinstance(node, zarr.Array):
        return _level_of_its_image(path) or Mask(ZarrArray(path).as_labels())
    attributes = ome_attributes(node.attrs)
    with header_faults(path, "OME-Zarr"):
        if "multiscales" not in attributes:
            return read_array(path / only_one(path, _members(path), "array"), labels=labels)
        if labels and (names := [f"labels/{name}" for name in _members(path / "labels")]):
            return read_array(path / only_one(path, names, "label image"), labels=True)
        level = finest_level(attributes)
        if not _holds(path, level):
            raise InputError(f"{path} lists the level {level}, but does not hold it. Copy or save it again.")
        return _with_its_image(label_image(ZarrArray(path / level), attributes, level, path), path)


def _level_of_its_image(path: Path) -> Mask | None:
    """A level that the user has named keeps the axes and the spacing that its image states."""
    for group in filter(_is_node, path.parents[:2]):  # A level's path may be `1`, or `scale1/image`.
        attributes = ome_attributes(library("zarr", path).open(group, mode="r").attrs)
        level = path.relative_to(group).as_posix()
        with header_faults(group, "OME-Zarr"):
            pyramids = attributes.get("multiscales")
            if pyramids and level in [str(each["path"]) for each in pyramids[0]["datasets"]]:
                return _with_its_image(label_image(ZarrArray(path), attributes, level, path), group)
    return None


def _with_its_image(mask: Mask, group: Path) -> Mask:
    """Tools draw on an image at full resolution, so labels must know where they lie in it."""
    group = group.absolute()
    holder = _pyramid(group.parent.parent) if group.parent.name == "labels" else None
    return in_its_image(mask, _pyramid(group), holder)


def _pyramid(group: Path) -> Pyramid | None:
    zarr = library("zarr", group)
    attributes = ome_attributes(zarr.open(group, mode="r").attrs) if _is_node(group) else {}
    if not attributes.get("multiscales") or not _holds(group, level := finest_level(attributes)):
        return None
    return Pyramid(attributes, zarr.open_array(group / level, mode="r").shape, group)


def _holds(group: Path, level: str) -> bool:
    return ".." not in Path(level).parts and not Path(level).is_absolute() and _is_node(group / level)


def _members(group: Path) -> list[str]:
    return sorted(child.name for child in group.iterdir() if _is_node(child)) if group.is_dir() else []


def _is_node(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in ("zarr.json", ".zarray", ".zgroup"))


class ZarrArray(StoredArray):
    """One array of a store. A chunk without a file holds the fill value, and is never read."""

    format_name = "Zarr"

    def __init__(self, path: Path) -> None:
        self.path = path
        array = self._array
        self._file_shape = array.shards or array.chunks
        identity = identity_of(os.path.realpath(path), sorted(self._files))
        super().__init__(path, array.shape, array.dtype, array.chunks, identity, array.fill_value or 0)

    @cached_property
    def _array(self) -> Any:
        return library("zarr", self.path).open_array(self.path, mode="r")

    @cached_property
    def _files(self) -> list[tuple[str, str]]:
        """The name and the version of each file."""
        return list(_files_in(str(self.path), "", depth=len(self._file_shape)))

    def decode(self, window: Window) -> NDArray[Any]:
        return np.asarray(self._decoding[window])

    @cached_property
    def _decoding(self) -> Any:
        """The array with the codecs of zarrs, which decode a chunk straight into its place and so save a third."""
        array = self._array
        if array.order != "C" or not array.dtype.isnative or array.filters:  # zarrs takes only the usual layout.
            return array
        zarr, _ = library("zarr", self.path), library("zarrs", self.path)
        # Workers give the parallelism. zarrs warns when it leaves an unusual codec to zarr.
        settings = {"codec_pipeline.path": "zarrs.ZarrsCodecPipeline", "threading.max_workers": 1}
        with zarr.config.set(settings), warnings.catch_warnings(action="ignore"):
            return zarr.open_array(self.path, mode="r")

    def stored_boxes(self) -> Integers:
        """The chunks, or the shards, that have a file."""
        return self._boxes

    @cached_property
    def _boxes(self) -> Integers:
        names = filter(None, (_CHUNK_NAME.fullmatch(name) for name, *_ in self._files))
        places = [place for name in names if len(place := re.split("[./]", name[1])) == self.ndim]
        return boxes_at(np.array(places, np.int64).reshape(-1, self.ndim) * self._file_shape, self._file_shape)


def _files_in(folder: str, prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                yield prefix + entry.name, identity_of(entry)
            elif depth:
                yield from _files_in(entry.path, f"{prefix}{entry.name}/", depth - 1)
