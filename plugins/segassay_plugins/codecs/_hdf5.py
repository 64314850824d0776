"""Finding the labels in an HDF5 file, and reading their chunks."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segassay_api import InputError, Integers, Mask, Window, abbreviate, identity_of
from segassay_plugins.codecs._placing import stage_geometry, stated_spacing
from segassay_plugins.codecs._stored_array import StoredArray, any_chunks, boxes_at, library, only_one


def read_labels(path: Path) -> Mask:
    """`path` is a file, or goes on from one to a data set inside it."""
    h5py = library("h5py", path)
    file_path = next(each for each in (path, *path.parents) if each.is_file())
    name, names = path.relative_to(file_path).as_posix(), []

    def note(inner: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and node.ndim >= 2:
            names.append(inner)

    with _opened(file_path) as file:
        if name == "." or not isinstance(file.get(name), h5py.Dataset):
            file.visititems(note)
            if name != ".":
                raise InputError(f"{path} is no array. The file holds {abbreviate(names) or 'none'}.")
            name = only_one(path, names, "array")
        array = Hdf5Array(file_path, name, file[name])
        geometry = _geometry(file[name].attrs, array.ndim, path)
    return Mask(array.as_labels(), **geometry)


def _opened(path: Path) -> Any:
    """Open the file without a lock, so that the user may write it again at any time."""
    h5py = library("h5py", path)
    try:
        return h5py.File(path, "r", locking=False)
    except OSError:  # If this process has it open already, as a notebook may, HDF5 demands the same kind of lock.
        return h5py.File(path, "r")


def _geometry(attributes: Any, ndim: int, path: Path) -> dict[str, Any]:
    """Fiji's `element_size_um`, or the `resolution` and `offset` of connectomics, which name no unit.

    The offset is that of the first pixel's corner, so that it is the same at every resolution.
    """
    for key, unit in (("element_size_um", "um"), ("resolution", None)):
        sizes, offset = np.ravel(attributes.get(key, ())), np.ravel(attributes.get("offset", ()))
        if len(sizes) != ndim or ndim > 3 or sizes.dtype.kind not in "iuf":
            continue
        if key == "resolution" and len(offset) == ndim:
            return stage_geometry("dhw"[-ndim:], sizes, offset + sizes / 2, unit, path)
        return {"spacing": stated_spacing([float(f"{size:.7g}") for size in sizes], path), "unit": unit}
    return {}


class Hdf5Array(StoredArray):
    """One data set. A chunk that was never written holds the fill value, and is never read."""

    format_name = "HDF5"

    def __init__(self, path: Path, name: str, dataset: Any) -> None:
        if dataset.is_virtual or dataset.external:
            # HDF5 reads a missing source as zeros, and a changed one would go unnoticed.
            raise InputError(f"{path / name} keeps its values in other files. Save them as one data set.")
        self._name, shape = name, dataset.shape or ()
        identity = identity_of(Path(dataset.file.filename), dataset.name)
        super().__init__(path, shape, dataset.dtype, dataset.chunks or any_chunks(shape), identity, dataset.fillvalue)

    def decode(self, window: Window) -> NDArray[Any]:
        with _opened(self.path) as file:
            dataset = file[self._name]
            try:
                return np.asarray(dataset[window])
            except OSError:
                _check_filters(dataset, self.path)
                raise

    def stored_boxes(self) -> Integers | None:
        """The chunks that were written."""
        return self._boxes

    @cached_property
    def _boxes(self) -> Integers | None:
        starts: list[tuple[int, ...]] = []
        with _opened(self.path) as file:
            dataset = file[self._name]
            if dataset.chunks:
                dataset.id.chunk_iter(lambda chunk: starts.append(chunk.chunk_offset))
            elif dataset.id.get_storage_size():
                return None
            return boxes_at(starts, dataset.chunks or self.shape)


def _check_filters(dataset: Any, path: Path) -> None:
    """HDF5 leaves compressors such as Blosc and Zstandard to plugins. A file that needs one is not damaged."""
    settings = dataset.id.get_create_plist()
    for code, *_ in map(settings.get_filter, range(settings.get_nfilters())):
        if not library("h5py", path).h5z.filter_avail(code):
            raise InputError(
                f"{path} is compressed with HDF5's filter {code}, which h5py lacks. Save it with gzip, or set "
                "HDF5_PLUGIN_PATH to a folder that holds the filter, such as the `plugins` of the package hdf5plugin."
            )
