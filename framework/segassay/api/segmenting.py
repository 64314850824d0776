"""Segmenting without scoring: one image in this process, or many files on workers."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from segassay.arguments import as_list
from segassay.batch import inputs as listing
from segassay.batch.running import Batch, Segmented
from segassay.batch.settings import KEYS, parse_frames
from segassay.io import Location, codecs
from segassay.pipeline.methods import Computed
from segassay.progress import Progress
from segassay.protocol.options import bind_options
from segassay.registry.binding import Bound, bind_spec
from segassay.registry.fingerprints import file_version
from segassay.registry.registry import Extra, Registry, load_registry
from segassay.segmenting.calling import Guidance, load_model, name_of, run_segmenter
from segassay.segmenting.checking import Wanted, placed
from segassay.segmenting.scribbles import read_scribbles
from segassay.visuals.named import bind_view
from segassay_api import InputError, Item, Mask, Prompt, Scan, Segmenter, as_array, as_labels

_last_model: dict[object, Any] = {}


def segment(
    image: ArrayLike | Location,
    segmenter: str | Segmenter = "srm",
    /,
    *,
    hierarchy: bool = False,
    scribbles: ArrayLike | Location | None = None,
    prompts: Iterable[Prompt] | None = None,
    plugins: Iterable[Extra] = (),
    **parameters: Any,
) -> Any:
    """Segment one image, given as an array or a file, and return its labels.

    If the segmenter returns a `Mask` with segments, class names or a spacing, so does this function. `Probabilities`
    and scored objects come back in a `Mask` too. The segmenter's random numbers are seeded as in every other command,
    and the caller's own generators are left as they were.

    Args:
        segmenter: A spec such as "srm" or "srm:q=64", or a decorated function.
        hierarchy: Return the whole `Hierarchy`, from a segmenter that builds one.
        scribbles: For an interactive segmenter: labels where the user drew, 0 elsewhere.
        prompts: In place of scribbles: points, boxes and scribbles in order, such as `[Point((40, 120))]`.
        parameters: The segmenter's own.

    For example, `segment("cat.jpg", "srm", q=64)` returns an array of the photograph's height and width.
    """
    registry, bound = _bind(segmenter, parameters, plugins)
    name = ""
    if isinstance(image, str | os.PathLike):
        name = name_of(Path(image))
        image = codecs.read_scan(registry, Path(image))
    scan = image if isinstance(image, Scan) else Scan(as_array(image))
    if isinstance(scribbles, str | os.PathLike):
        scribbles = read_scribbles(registry, Path(scribbles))
    guidance: Guidance | None = None if scribbles is None else as_labels(scribbles, "The scribbles")
    if prompts is not None:
        if guidance is not None:
            raise InputError("Give either scribbles or prompts. A Scribble can be one of the prompts.")
        guidance = tuple(as_list(prompts))
    wanted: Wanted = "levels" if hierarchy else "mask"
    unplaced, item = Scan(scan.pixels, scan.axes), Item(name, spacing=scan.spacing)
    result = run_segmenter(bound, _model(bound), unplaced, guidance=guidance, wanted=wanted, item=item)
    if not isinstance(result, Mask):
        return result
    return placed(result, scan) if _says_more_than_its_labels(result) else result.labels


def _says_more_than_its_labels(mask: Mask) -> bool:
    return mask.segments is not None or any(
        (mask.spacing, mask.grid, mask.class_names, mask.members, mask.probabilities)
    )


def segment_files(
    inputs: Iterable[Location] | Location,
    segmenter: str | Segmenter,
    output: Location,
    *,
    parameters: Mapping[str, Any] | None = None,
    frames: str | slice | None = None,
    sequence: bool = False,
    keep_labels: bool = False,
    keep_probabilities: bool = False,
    hierarchy: bool = False,
    level: float | None = None,
    image_range: str | tuple[float, float] | None = None,
    scribbles: Location | None = None,
    views: Sequence[str] = (),
    truth: Location | None = None,
    timeout: float | None = None,
    plugins: Iterable[Extra] = (),
    fresh: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Segmented:
    """Write `output/NAME.png` for each image and `output/NAME/FRAME.png` for each video. A failure costs only its file.

    Args:
        inputs: Files, patterns or folders, whose sub-folders reappear in `output`.
        frames: The part of each video to segment, such as "0:100:5".
        sequence: A folder or pattern holds the frames of one video.
        keep_labels: The labels are classes, so they are not renumbered to follow regions through a video.
        keep_probabilities: Save each image's class probabilities with its labels, as `NAME.npz`.
        hierarchy: Save each image's whole hierarchy, as `NAME.npz`.
        level: The altitude at which to cut a hierarchy.
        image_range: The values that become black and white in images without 8 bits, such as (0, 4095). By default,
            one range is found from all inputs.
        views: Pictures to save under `output/views`, such as "boundaries" or "region:label=3".
        truth: The true masks, for the view "errors".
        timeout: Seconds for one image or frame.
        fresh: Segment every input anew, even if `output` holds a current mask of it.
    """
    registry, bound = _bind(segmenter, parameters or {}, plugins)
    avoided = [Path(folder) for folder in (output, truth, scribbles) if folder is not None]
    images, videos = listing.find_inputs(registry, list(map(Path, as_list(inputs))), sequence, avoided)
    shown = [bind_view(spec) for spec in dict.fromkeys(as_list(views))]
    if isinstance(frames, slice):
        frames = ":".join("" if part is None else str(part) for part in (frames.start, frames.stop, frames.step))
    if videos and keep_probabilities:
        raise InputError(f"{min(videos.values())} is a video, but --keep-probabilities is for still images only.")
    if videos:
        _check_suits_video(bound.plugin, hierarchy, next(iter(videos.values())))
    elif frames is not None:
        raise InputError("--frames is for videos, but the inputs are images. If they are frames, add --sequence.")
    if bound.plugin.interactive != (scribbles is not None):
        verb = "needs" if scribbles is None else "takes no"
        raise InputError(f"{bound.plugin.name} {verb} scribbles (--scribbles).")
    if any(view.name == "errors" for view in shown) != (truth is not None):
        raise InputError("--view errors and --truth need each other. Give both or neither.")
    truths = {}
    if truth is not None:
        truths = listing.masks_for(registry, Path(truth), images, "truth")
        truths |= listing.masks_for(registry, Path(truth), videos, "truth", video=True)
    batch = Batch(
        method=Computed(
            bound,
            levels=hierarchy,
            keep_labels=keep_labels,
            keep_probabilities=keep_probabilities,
            level=KEYS["level"].convert(level, "segment"),
            frames=parse_frames(":" if frames is None else frames),
        ),
        images=images,
        videos=videos,
        output=Path(output),
        timeout=KEYS["timeout"].convert(timeout, "segment"),
        fresh=fresh,
        options=bind_options({"image_range": image_range}, "segment"),
        scribbles=listing.masks_for(registry, Path(scribbles), images, "scribble file") if scribbles else {},
        views=shown,
        truths=truths,
    )
    return batch.run(jobs, progress)


def _check_suits_video(segmenter: Segmenter, hierarchy: bool, video: Path) -> None:
    if hierarchy:
        raise InputError(f"{video} is a video, but --hierarchy is for still images only.")
    if segmenter.interactive:
        raise InputError(f"{video} is a video, but {segmenter.name} needs scribbles, which are for still images only.")


def _bind(
    segmenter: str | Segmenter, parameters: Mapping[str, Any], plugins: Iterable[Extra]
) -> tuple[Registry, Bound[Segmenter]]:
    registry = load_registry(plugins, [segmenter] if isinstance(segmenter, Segmenter) else [])
    return registry, bind_spec(registry, Segmenter, segmenter, parameters)


def _model(bound: Bound[Segmenter]) -> Any:
    """Keeps the last model, so that a loop over images loads it once, but again after its files change."""
    if not bound.plugin.setup:
        return None
    named = [value for value in bound.values.values() if isinstance(value, str | Path)]
    named += [child for value in named if os.path.isdir(value) for child in sorted(Path(value).iterdir())]
    key = bound.plugin, repr(bound.values), *(file_version(str(value)) for value in named)
    if key not in _last_model:
        _last_model.clear()
        _last_model[key] = load_model(bound)
    return _last_model[key]
