"""Looking through image files for the one range of values from which they are scaled to 8 bits."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from segassay.io import codecs
from segassay.io.colour import Extent, ImageRange, extent_of, shared_range
from segassay.registry.registry import Registry
from segassay_api import InputError


def may_need_scaling(registry: Registry, file: Path) -> bool:
    """False if the header shows 8 bits, and for what is no image. A video file's frames have 8 bits."""
    with suppress(InputError, OSError):
        is_8_bit = codecs.codec_for(registry, file, "image").is_8_bit
        return not (is_8_bit and is_8_bit(file))
    return False


def range_of_files(registry: Registry, files: Iterable[Path]) -> ImageRange | None:
    """Return the range that these images share. One that cannot be read is refused when its own turn comes."""
    extents = []
    for file in files:
        with suppress(OSError):
            extents.append(_extent(registry, file.absolute(), file.stat().st_mtime_ns))
    return shared_range(extents)


@lru_cache(maxsize=2**16)
def _extent(registry: Registry, file: Path, _changed: int) -> Extent | None:
    with suppress(InputError):
        return extent_of(codecs.read(registry, file, "image")) if may_need_scaling(registry, file) else None
    return None
