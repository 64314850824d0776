"""CVAT's XML files, version 1.1: many images, or the tracks of one video."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath

from lxml import etree

from segassay_api import InputError, Item, Listing, Mask, MaskSequence, check_size
from segassay_plugins.codecs._drawn.cvat_shapes import BACKGROUND, Shape, draw_shapes, number_in
from segassay_plugins.codecs._drawn.fills import Size
from segassay_plugins.codecs._drawn.recognising import MAX_BYTES

MAX_FRAMES = 10**6
Element = etree._Element


def list_cvat(path: Path) -> Listing:
    """Return an item for each image, or one for the video."""
    root = _parsed(path)
    if _is_video(root):
        name = PureWindowsPath(root.findtext("meta//source") or path.name).stem
        return Listing([Item(name, truths=[path])], {"task": "video"})
    images, names = root.findall("image"), _class_names(root)
    sources = [_image(image, names, path) for image in images]
    return Listing([Item(name, truths=[own]) for name, own in zip(_item_names(images, path), sources, strict=True)])


def read_cvat(path: Path) -> Mask | MaskSequence:
    """Return the masks of a video's tracks, or the mask of a file's only image."""
    root = _parsed(path)
    if _is_video(root):
        return _video(root, path)
    images = root.findall("image")
    if len(images) != 1:
        raise InputError(f"{path} holds {len(images)} images. Give it as a whole side, in place of a folder.")
    return _image(images[0], _class_names(root), path)()


def _parsed(path: Path) -> Element:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20:,} MB. Export its jobs one by one.")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(path.read_bytes(), parser)
    except etree.XMLSyntaxError as error:
        cure = " No shape may be longer than 10 MB." if "XML_PARSE_HUGE" in str(error) else ""
        raise InputError(f"{path} is not valid XML: {str(error).split(', try ')[0]}.{cure}") from None
    if root.getroottree().docinfo.doctype:
        raise InputError(f"{path} has a DOCTYPE, whose entities are never expanded. CVAT writes none: remove it.")
    if root.tag != "annotations" or not (_is_video(root) or root.find("image") is not None):
        raise InputError(f"{path} has no <image> or <track>. Export it as 'CVAT for images' or 'CVAT for video'.")
    return root


def _is_video(root: Element) -> bool:
    return root.find("image") is None and (root.find("track"), root.find("meta//original_size")) != (None, None)


def _class_names(root: Element) -> dict[int, str]:
    """Number the classes as CVAT's own masks do: from 1, in the order of the task's labels."""
    labels = [label for label in root.iterfind("meta//labels/label") if label.find("parent") is None]
    declared = [label.findtext("name") or "" for label in labels]
    used = sorted({element.get("label", "") for element in (*root.iterfind("image/*"), *root.iterfind("track"))})
    names = dict.fromkeys(name.strip() for name in (*declared, *used))
    return dict(enumerate((name for name in names if name and name.lower() != BACKGROUND), 1))


def _item_names(images: Sequence[Element], path: Path) -> list[str]:
    """The files' stems; with their folders if stems repeat; and with their subsets if those do."""
    files = [PureWindowsPath(image.get("name") or f"image_id={image.get('id')}") for image in images]
    paths = [(file.parent / file.stem).as_posix() for file in files]
    in_subsets = [f"{image.get('subset')}/{name}" for image, name in zip(images, paths, strict=True)]
    for names in ([file.stem for file in files], paths, in_subsets):
        if len(set(names)) == len(images):
            return names
    repeated, _ = Counter(paths).most_common(1)[0]
    raise InputError(f"{path} has several images called {repeated}. Export their tasks one by one.")


def _size(attributes: Mapping[str, str], source: str) -> Size:
    height, width = (number_in(attributes, side, source) for side in ("height", "width"))
    if not all(side > 0 and side.is_integer() for side in (height, width)):
        raise InputError(f"{source} is {width:g} wide and {height:g} high, but needs whole numbers above 0.")
    check_size((int(height), int(width)), source)
    return int(height), int(width)


def _attributes(element: Element) -> dict[str, str]:
    return {str(key): str(value) for key, value in element.items()}


def _shape(element: Element, label: str, track: int | None = None) -> Shape:
    own = {(each.get("name") or "").lower(): each.text for each in element.iterfind("attribute")}
    score = element.get("score") or own.get("score") or own.get("confidence")
    return Shape(str(element.tag), label.strip(), _attributes(element), score, track)


def _image(image: Element, names: Mapping[int, str], path: Path) -> "partial[Mask]":
    source = f"Image {image.get('name')} of {path}"
    shapes = [_shape(element, element.get("label", "")) for element in image if element.tag != "tag"]
    return partial(draw_shapes, shapes, _size(_attributes(image), source), names, source)


def _video(root: Element, path: Path) -> MaskSequence:
    """Each track is one label in all frames: its id plus 1."""
    sizes = root.findall("meta//original_size")
    if len(sizes) != 1:
        raise InputError(f"{path} must state one <original_size>, but has {len(sizes)}. Export one task or job.")
    size = _size({str(side.tag): side.text or "" for side in sizes[0]}, str(path))
    frames, names = _frames(root, path), _class_names(root)
    by_frame: defaultdict[int, list[Shape]] = defaultdict(list)
    for track in root.iterfind("track"):
        number = int(number_in(_attributes(track), "id", f"A track of {path}"))
        source = f"Track {number} of {path}"
        if not 0 <= number < MAX_FRAMES:
            raise InputError(f"{source} needs an id from 0 to {MAX_FRAMES - 1:,}.")
        listed = {int(number_in(_attributes(each), "frame", source)): each for each in track if each.tag != "attribute"}
        for frame, element in listed.items():
            if element.get("outside") == "1":
                continue
            if frame not in frames:
                raise InputError(f"{source} is in frame {frame}, but the video has {frames[0]} to {frames[-1]}.")
            if frame + frames.step in frames and frame + frames.step not in listed:
                raise InputError(
                    f"{source} has no shape for frame {frame + frames.step}, where CVAT would interpolate one. "
                    'Export it from CVAT, which lists every frame, or end the track with outside="1".'
                )
            by_frame[frame].append(_shape(element, track.get("label", ""), number + 1))

    def read(frame: int) -> Mask:
        if frame not in frames:
            raise InputError(f"{path} has no frame {frame}: it has {frames[0]} to {frames[-1]}.")
        return draw_shapes(by_frame.get(frame, []), size, names, f"Frame {frame} of {path}")

    return MaskSequence(frames, read)


def _frames(root: Element, path: Path) -> range:
    stated = {name: root.findtext(f"meta//{name}") or "" for name in ("start_frame", "stop_frame")}
    first, last = (int(number_in(stated, name, f"The <meta> of {path}")) for name in stated)
    step = re.search(r"step=([1-9]\d{0,8})", root.findtext("meta//frame_filter") or "")
    if not 0 <= first <= last < first + MAX_FRAMES:
        raise InputError(f"{path} runs from frame {first} to {last}, but a video has 1 to {MAX_FRAMES:,} frames.")
    return range(first, last + 1, int(step[1]) if step else 1)
