"""The picture behind the masks: a photograph, or a slice of a scan."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from segassay.io.colour import ImageRange, to_rgb
from segassay.io.finding import is_store
from segassay.protocol.aligning import align
from segassay.scoring.items import LoadedItem
from segassay.visuals.slicing import Slicing
from segassay_api import Image, InputError, Mask, Pixels, Protocol, Scan

_DIM = 128
_SAMPLES = 2**20
_AIR, _SOFT_TISSUE = -900, (-160, 240)  # In Hounsfield units, which only a CT scan has.


def brightened(image: Image) -> Image:
    """A dim image, as from a fluorescence microscope, stretched to the full range. Others are returned as they are."""
    import cv2

    peak = np.percentile(image[::4, ::4], 99.9)  # Not a hot pixel.
    return np.asarray(cv2.convertScaleAbs(image, alpha=255 / peak), np.uint8) if 0 < peak < _DIM else image


def photograph(loaded: LoadedItem, image_range: ImageRange | None) -> Image:
    """A flat item's image, on the scale of its run."""
    pixels = _scan_of(loaded).pixels
    flat = pixels.squeeze() if pixels.squeeze().ndim > 1 else pixels
    return brightened(to_rgb(flat, loaded.image_source, image_range))


class WindowedScan:
    """A volume's image on the grid of its mask. All slices share one range of greys, so that they can be compared."""

    def __init__(self, loaded: LoadedItem, mask: Mask) -> None:
        voxels = _on_grid_of(mask, loaded)
        self._voxels = voxels if voxels.ndim == 3 or voxels.shape[3] == 3 else voxels[..., 0]
        step = max(1, round((mask.labels.size / _SAMPLES) ** (1 / 3)))
        sample = np.nan_to_num(self._voxels[::step, ::step, ::step].astype(np.float32), posinf=0, neginf=0)
        low, high = np.percentile(sample, (0.5, 99.9))
        labelled = sample[mask.labels[::step, ::step, ::step] != 0]
        if low < _AIR and labelled.size:  # Between air and bone, all organs would be one grey.
            soft = _SOFT_TISSUE[0] < np.median(labelled) < _SOFT_TISSUE[1]
            low, high = _SOFT_TISSUE if soft else np.percentile(labelled, (2, 98)) + np.array([-100, 100])
        if high <= low:
            low, high = sample.min(), sample.max()
        self._low, self._scale = float(low), 255 / (float(high - low) or 1)

    def picture(self, slicing: Slicing, index: int) -> Image:
        """One slice in 8-bit RGB."""
        greys = np.nan_to_num(slicing.cut(self._voxels, index).astype(np.float64), nan=self._low) - self._low
        return to_rgb(np.clip(greys * self._scale, 0, 255).astype(np.uint8), "The slice")


def _scan_of(loaded: LoadedItem) -> Scan:
    image = loaded.item.image
    if isinstance(image, Path) and is_store(image):
        raise InputError(f"{image.name} is not shown, since an image in a store gives only its size and position.")
    return loaded.scan


def _on_grid_of(mask: Mask, loaded: LoadedItem) -> Pixels:
    """The voxels with the mask's three axes first, and any channels last."""
    scan, source = _scan_of(loaded), loaded.image_source
    voxels = scan.pixels.squeeze()
    if scan.grid and mask.grid and scan.grid != mask.grid and scan.pixels.ndim >= 3:
        first_channel = scan.pixels.reshape(*scan.pixels.shape[:3], -1)[..., 0]
        placed = replace(scan.place(Mask(first_channel)), exact=True)
        return align(placed, mask, Protocol(resample=True), int(np.nanmin(first_channel)), source).labels
    if voxels.ndim == 4 and voxels.shape[:3] != mask.shape:
        voxels = np.moveaxis(voxels, 0, -1)
    if voxels.shape[:3] != mask.shape or voxels.ndim > 4:
        raise InputError(f"{loaded.image_source} has shape {voxels.shape}, but its mask has {mask.shape}.")
    return voxels
