"""What each axis of a mask is, and reducing a mask to its axes of space.

An axis has a letter: `b` for the items of a batch, `c` for classes that compete for each pixel, `l` for labels that
may overlap, `n` for objects, and `d`, `h` and `w` for depth, height and width. A codec writes `?` for an axis whose
meaning its file does not state. A dot is an axis of space whose order is not known.
"""

from dataclasses import replace

import numpy as np

from segassay.protocol.planes import add_up_to_one, is_binary, is_grey_picture, merge_planes
from segassay_api import BlockArray, InputError, Labels, Mask, Protocol, in_blocks, sample_of
from segassay_api.limits import MAX_PIXELS

SPACE = "dhw"
_PLANES = "cln"
_LETTERS = "b" + _PLANES + SPACE
_FEWEST_PIXELS = 64  # A smaller array can be one-hot by chance.
_MOST_CHANNELS, _MOST_CLASSES = 4, 4096
_SMALLEST_OBJECT = 9


def check_letters(axes: str) -> str:
    """Return the option `axes` in lower case, with x, y and z spelt as w, h and d."""
    letters = axes.lower().translate(str.maketrans("xyz", "whd"))
    is_valid = set("hw") <= set(letters) <= set(_LETTERS) and len(set(letters)) == len(letters)
    if not is_valid or len(set(_PLANES) & set(letters)) > 1:
        raise InputError(
            f"axes cannot be {axes!r}. Give one letter for each axis, as in bchw: h and w for height and width, and "
            "any of d for depth, b for a batch, and one of c for classes, l for overlapping labels or n for objects."
        )
    return letters


def spatial_mask(mask: Mask, protocol: Protocol, source: object) -> Mask:
    """Return the mask with one label for each pixel, and only the axes of space that are longer than 1.

    For example, H x W x 1 becomes H x W, and one-hot C x H x W becomes the H x W map of its classes.
    """
    if protocol.spacing:
        mask = replace(mask, spacing=protocol.spacing)
    if mask.labels.ndim <= 2 and not protocol.axes and set(mask.axes or "") <= set(SPACE):
        return mask
    letters = letters_of(mask, protocol.axes, source)
    mask, letters = _without_single_axes(mask, letters, protocol)
    is_stated = bool(protocol.axes) or "." in letters
    if not is_stated and "c" in letters and not mask.exact:
        letters = letters.replace("c", "?")  # tifffile calls the slices of any ImageJ or OME volume channels.
    if not is_stated or "?" in letters:
        letters = _recognised(mask, letters, source)
    if letters == "?hw":
        letters = "dhw"
    if "c" in (mask.axes or "") and "c" not in letters and mask.spacing and len(mask.spacing) < len(letters):
        mask = replace(mask, spacing=protocol.spacing, grid=None)
    if "b" in letters:
        raise InputError(f"{source} holds a batch of masks, where one mask is needed. Save each in a file of its own.")
    for letter in set(_PLANES) & set(letters):
        mask = merge_planes(mask, letters.index(letter), letter, protocol, source)
        letters = letters.replace(letter, "")
    return replace(mask, axes=letters if set(letters) <= set(SPACE) else None)


def letters_of(mask: Mask, stated: str | None, source: object) -> str:
    """A letter for each of the mask's axes, from the option `axes` and from the file.

    The option describes the side with the most axes. With "bchw", a truth of three axes is "bhw".
    """
    own = mask.axes or "?" * mask.labels.ndim
    if not stated:
        return own
    without_planes = "".join(letter for letter in stated if letter not in _PLANES)
    candidates = (stated, without_planes, stated.replace("b", ""), without_planes.replace("b", ""))
    if own in candidates:
        return own
    for letters in candidates:
        if len(letters) != len(own):
            continue
        both = list(zip(letters, own, strict=True))
        if any(ours not in SPACE and theirs in "hw" for ours, theirs in both):
            continue
        # A file knows the order of its axes of space. The option adds what the other axes are.
        is_known = all(theirs in SPACE for ours, theirs in both if ours in SPACE)
        return "".join(theirs if is_known and ours in SPACE else ours for ours, theirs in both)
    if set(own) <= set(SPACE) and len(own) <= len(without_planes.replace("b", "")):
        return own
    long_axes = [axis for axis, side in enumerate(mask.shape) if side > 1]
    if len(long_axes) < len(own) and len(long_axes) >= 2:
        squeezed = Mask(mask.labels.squeeze(), axes="".join(own[axis] for axis in long_axes))
        found = iter(letters_of(squeezed, stated, source))
        return "".join(next(found) if axis in long_axes else own[axis] for axis in range(len(own)))
    raise InputError(
        f"{source} has shape {mask.shape}, which --axes {stated} does not fit. Give a letter for each axis."
    )


def split_batch(mask: Mask, letters: str) -> list[Mask]:
    """The masks along the axis `b`, each with the other letters. Without that axis, the mask itself."""
    if "b" not in letters:
        return [mask]
    axis, rest = letters.index("b"), letters.replace("b", "")
    voids = [None] * mask.shape[axis] if mask.void is None else list(np.moveaxis(mask.void, axis, 0))
    return [
        replace(mask, labels=labels, void=void, axes=rest)
        for labels, void in zip(np.moveaxis(mask.labels, axis, 0), voids, strict=True)
    ]


def class_axis(values: Labels, candidates: list[int]) -> int | None:
    """The axis along which every pixel's values add up to 1, as those of one-hot masks and probabilities do."""
    for axis in candidates:
        if (blocks := in_blocks(values)) and not _may_be_classes(blocks, axis):
            continue
        planes = np.moveaxis(values, axis, 0)
        if len(planes) < 2 or planes[0].size < _FEWEST_PIXELS or planes.dtype.kind not in "biuf":
            continue
        # The first pixel rules out nearly every volume, at no cost.
        corner = planes.T[(0,) * (planes.ndim - 1)]
        if add_up_to_one(corner) and add_up_to_one(planes):
            return axis
    return None


def _may_be_classes(values: BlockArray, axis: int) -> bool:
    """Whether a large array's first pixel and one of its blocks leave it open, so that it has to be read whole."""
    side = values.shape[axis]
    line = tuple(slice(0, side if each == axis else 1) for each in range(values.ndim))
    if side > _MOST_CLASSES or not add_up_to_one(values.part(line).ravel()):
        return False
    block = values.sample
    if block.shape[axis] == side:
        return add_up_to_one(np.moveaxis(block, axis, 0))
    return values.dtype.kind == "f" or is_binary(block)


def _without_single_axes(mask: Mask, letters: str, protocol: Protocol) -> tuple[Mask, str]:
    """Drop the axes of length 1, with their spacing. Two axes always stay, so that one row is still a picture."""
    spacing = mask.spacing
    in_space = [axis for axis, letter in enumerate(letters) if letter in SPACE + "."]
    if set(letters) == {"?"} or (spacing and len(spacing) == len(letters) and "?" in letters):
        in_space = list(range(len(letters)))
    kept = [axis for axis, side in enumerate(mask.shape) if side != 1 or (letters[axis] in "ln" and protocol.axes)]
    spare = [axis for axis in range(len(letters)) if axis not in kept and letters[axis] not in "b" + _PLANES]
    while spare and sum(letters[axis] not in "b" + _PLANES for axis in kept) < 2:
        kept = sorted([*kept, spare.pop()])
    if len(kept) == len(letters):
        return mask, letters
    steps = [index for index, axis in enumerate(in_space) if axis in kept]
    shape = [mask.shape[axis] for axis in kept]
    if spacing and len(spacing) == len(in_space):
        spacing = tuple(spacing[index] for index in steps)
    elif spacing and len(spacing) == len(letters):
        spacing = tuple(spacing[axis] for axis in kept)
    squeezed = replace(
        mask,
        labels=mask.labels.reshape(shape),
        void=None if mask.void is None else mask.void.reshape(shape),
        boundaries=None if mask.boundaries is None else mask.boundaries.reshape(shape),
        probabilities=mask.probabilities and mask.probabilities.reshaped(shape),
        spacing=spacing,
        grid=mask.grid.along(steps) if mask.grid and len(mask.grid.steps) == len(in_space) else mask.grid,
        orientation=mask.orientation and "".join(mask.orientation[index : index + 1] for index in steps),
    )
    return squeezed, "".join(letters[axis] for axis in kept)


def _recognised(mask: Mask, letters: str, source: object) -> str:
    """Name a class axis where that is certain, and stop where the array may be something other than a volume."""
    shape = mask.shape
    if len(shape) <= 2 or (mask.probabilities and len(shape) == 3) or set("b" + _PLANES) & set(letters):
        return letters
    ends = [axis for axis in (0, len(shape) - 1) if letters[axis] in "?d"]
    ends += [axis for axis in range(1, len(shape) - 1) if letters[axis] == "?" and set(letters) != {"?"}]
    if len(shape) <= 4 and (axis := class_axis(mask.labels, ends)) is not None:
        return f"{letters[:axis]}c{letters[axis + 1 :]}"
    if len(shape) > 3:
        refuse_sigmoids(mask, source)
        first = "bcdhw" if len(shape) > 4 else "cdhw"
        choices = f"--axes {first if letters[0] == '?' else 'dhwc'} if one axis holds the classes"
        choices += " (with whd in place of dhw for an array from nibabel)" if letters[0] == "?" else ""
        if len(shape) == 4 and letters[0] == "?":
            choices += ", --axes ldhw if it has no plane for the background, as after a sigmoid"
            choices += ", --axes bchw for a batch of class scores, or --axes bdhw for a batch of volumes"
        raise InputError(f"{source} has shape {shape}, which is more than a volume. Name its axes: give {choices}.")
    if len(mask.spacing or ()) == 3 or "?" not in letters:
        return letters
    channels = likely_channels(shape) or _disjoint_planes(mask.labels)
    if channels == "hwc" and is_grey_picture(np.moveaxis(mask.labels, 2, 0)):
        return "hwc"
    if channels == "chw" and mask.labels.dtype.kind in "iu" and not is_binary(mask.labels):
        return letters  # Planes that hold labels are no class scores.
    if channels and letters[channels.index("c")] == "?":
        classes, labels, objects, batch = (channels.replace("c", letter) for letter in "clnb")
        raise InputError(
            f"{source} has shape {shape}, which may be a volume or a stack of planes. Give --axes dhw if it is a "
            f"volume, --axes {classes} if it has a plane for each class and the background, --axes {labels} if it has "
            f"none for the background, --axes {objects} if it has one for each object, or --axes {batch} for a batch."
        )
    return letters


def refuse_sigmoids(mask: Mask, source: object) -> None:
    """Stop at planes that each hold a probability of their own. The highest of them would leave no background."""
    if mask.axes != "cdhw" or len(mask.labels) < 2 or mask.labels.dtype.kind != "f":
        return
    values = sample_of(mask.labels)
    if values.min() >= 0 and values.max() <= 1 and not add_up_to_one(values):
        raise InputError(
            f"The planes of {source} hold probabilities that do not add up to 1, as nnU-Net saves them for regions "
            "that overlap. Score the mask that nnU-Net wrote beside it, such as the .nii.gz of the same name. If the "
            "planes are the true classes from 1 up, give --axes ldhw --threshold 0.5."
        )


def _disjoint_planes(values: Labels) -> str | None:
    """The axes "chw" or "hwc", if a binary array's planes hardly overlap. The slices of a volume do."""
    if values.dtype.kind not in "biu" or min(values.shape) < 3 or values.size < 3 * _FEWEST_PIXELS:
        return None
    # So many planes of objects do not occur, and only a binary array that may hold them is worth loading.
    if in_blocks(values) and (values.size > MAX_PIXELS or not is_binary(sample_of(values))):
        return None
    values = np.asarray(values)
    top = values.max(axis=(1, 2)).argmax()  # `argmax` of all of it would first copy an array in Fortran order.
    first = (top, *np.unravel_index(values[top].argmax(), values.shape[1:]))
    for axis, letters in ((0, "chw"), (2, "hwc")):
        planes = np.moveaxis(values, axis, 0)
        this, following = (planes[index] != 0 for index in (first[axis], (first[axis] + 1) % len(planes)))
        area = np.count_nonzero(this)
        if area < _SMALLEST_OBJECT or 2 * np.count_nonzero(this & following) > area or not is_binary(planes):
            continue
        areas = np.count_nonzero(planes, axis=(1, 2))
        shared = np.count_nonzero((planes[1:] != 0) & (planes[:-1] != 0))
        is_blob = 2 * np.count_nonzero(this[1:, 1:] & this[:-1, :-1]) >= area  # Noise and thin walls are not.
        if is_blob and np.count_nonzero(areas >= _SMALLEST_OBJECT) >= 3 and 20 * shared < areas.sum():
            return letters
    return None


def likely_channels(shape: tuple[int, ...]) -> str | None:
    """The axes "hwc" or "chw", if one end of a three-axis shape is as short as a picture's channels are."""
    if 1 < shape[2] <= _MOST_CHANNELS and min(shape[:2]) >= 4 * _MOST_CHANNELS:
        return "hwc"
    if 1 < shape[0] <= _MOST_CHANNELS and min(shape[1:]) >= 8 * _MOST_CHANNELS:
        return "chw"
    return None
