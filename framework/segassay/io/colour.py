"""The one conversion of any picture to the 8-bit RGB that segmenters receive."""

import numpy as np

from segassay.messages import log
from segassay_api import Image, InputError, Pixels

_CAMERA_DEPTHS = (8, 10, 12, 14, 16)


def to_rgb(pixels: Pixels, source: object) -> Image:
    """Return a new H×W×3 array of bytes. Grey is repeated in each channel, and alpha is left out."""
    channels = pixels[..., None] if pixels.ndim == 2 else pixels
    if channels.ndim != 3 or channels.shape[2] > 4 or not pixels.size or pixels.dtype.kind not in "biuf":
        raise InputError(
            f"{source} has shape {pixels.shape} and type {pixels.dtype}, but an image holds numbers as height x width, "
            "or height x width x channels with up to 4 channels. Volumes need a segmenter declared with raw=True."
        )
    if channels.shape[2] >= 3:
        return np.array(_to_bytes(channels[..., :3], source), order="C")
    grey = _to_bytes(channels[..., 0], source)
    return np.stack((grey, grey, grey), axis=2)


def _to_bytes(values: Pixels, source: object) -> Image:
    if values.dtype == np.uint8:
        return values
    low, high = float(values.min()), float(values.max())
    if not np.isfinite(high - low):
        raise InputError(f"{source} holds NaN or infinite values. Replace them with numbers.")
    if values.dtype.kind in "iu" and low >= 0 and high < 2**16:
        # Cameras put 10 or 12 bits into 16-bit files. Dividing those by 257 would leave a black picture.
        depth = next(depth for depth in _CAMERA_DEPTHS if high < 2**depth)
        if 8 < depth < 16 or (depth == 8 and values.dtype.itemsize == 2):
            log.warning(f"Images with values below {2**depth} are read as {depth}-bit and scaled to 8 bits.")
        return (values >> (depth - 8)).astype(np.uint8)
    if low >= 0 and high <= 255:
        low, high = 0, 1 if high <= 1 else 255
    else:
        log.warning("Images with values outside 0..255 are stretched from their own minimum and maximum to 8 bits.")
    return np.asarray(np.rint((values - np.float32(low)) * (255 / ((high - low) or 1))), np.uint8)
