"""Finding the truths of one picture or video, by the rules that scoring uses."""

from functools import lru_cache
from pathlib import Path

from segassay.io import codecs, finding
from segassay.io.discovery import discover
from segassay.io.pairing import pair
from segassay.registry.registry import Registry
from segassay_api import InputError, Item
from segassay_api.pairing import tag


def image_truths(registry: Registry, image: Path, name: str, location: Path, by_affix: bool) -> tuple[Path, ...]:
    """Return a file for each annotator.

    Args:
        location: A folder or a pattern. It need not exist.
        by_affix: `a_rgb.png` may pair with `a_label.png`. Otherwise the truth must have the picture's own name.
    """
    own = Path(str(location).replace("{name}", name))
    watched = (image.parent, finding.root_of(location), own.parent, own / name)
    # Each movement of the pointer asks, so the answer is kept until one of these folders changes.
    changed = tuple(folder.stat().st_mtime_ns if folder.is_dir() else 0 for folder in watched)
    return _image_truths(registry, image, name, location, by_affix, changed)


def video_truths(registry: Registry, video: Path, name: str, location: Path, alone: bool) -> tuple[Path, ...]:
    """Return the folder of a video's masks. If the video was opened `alone`, that may be `location` itself."""
    paired = pair(registry, [Item(name, video)], location, "truth", video=True, required=False, decode=False)
    folders = [path for path in paired.get(name, ()) if isinstance(path, Path) and (alone or path != location)]
    return tuple(folder for folder in folders if next(discover(registry, folder, "labels")).files)


@lru_cache(maxsize=16)
def _image_truths(
    registry: Registry, image: Path, name: str, location: Path, by_affix: bool, _changed: object
) -> tuple[Path, ...]:
    items = [Item(name, image)]
    if by_affix:  # The other pictures with the same ending show how names pair.
        pictures = next(discover(registry, image.parent, "image")).files
        items += [Item(other) for other in pictures if other != name and tag(other) == tag(name)]
    try:
        paired = pair(registry, items, location, "truth", required=False, decode=False).get(name, ())
    except InputError:  # Doubt about another picture's truth must not keep this one from being opened.
        paired = next(discover(registry, location, "labels")).files.get(name, ())
    found = [path for path in paired if isinstance(path, Path)]
    if by_affix:
        return tuple(found)
    suffixes = codecs.mask_suffixes(registry)
    return tuple(path for path in found if name in (finding.stem(path, suffixes), finding.normal(path.parent.name)))
