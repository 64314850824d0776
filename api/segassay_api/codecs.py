"""The `codec` decorator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeAlias, get_args

from segassay_api.arrays import Labels
from segassay_api.errors import PluginError
from segassay_api.hooks import hookimpl
from segassay_api.masks import Mask
from segassay_api.plugin import Plugin, check_inputs

Reads: TypeAlias = Literal["image", "labels", "shapes", "canvas", "listing", "video"]
Writes: TypeAlias = Literal["image", "labels", "description", "correction"]


@dataclass(frozen=True)
class Correction:
    """New labels for a mask file. They are written into a copy that keeps all else that the file says."""

    original: Path
    before: Mask
    """What the file was read as."""
    labels: Labels
    """In the shape and the coding of `before.labels`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Codec(Plugin):
    """A function that `@codec` has registered to read or to write one kind of file."""

    kind: ClassVar[str] = "codec"
    suffixes: tuple[str, ...]
    reads: Reads | None
    writes: Writes | None
    magic: tuple[bytes, ...]
    recognises: Callable[[Path], bool] | None = None
    photograph: Callable[[Path], str | None] | None = None
    omits_empty: bool = False
    one_image: bool = False
    is_8_bit: Callable[[Path], bool] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.reads in get_args(Reads)) == (self.writes in get_args(Writes)):
            raise PluginError(f"Give {self.name} either reads= (one of {get_args(Reads)}) or writes=.")
        if not self.suffixes or not all(len(suffix) > 1 and suffix.startswith(".") for suffix in self.suffixes):
            raise PluginError(f'suffixes of {self.name} must be a list such as [".png"].')
        check_inputs(self.function, 1 if self.reads else 2, ("host",), "(path)" if self.reads else "(path, data)")

    @hookimpl
    def segassay_codecs(self) -> list["Codec"]:
        """Register this codec."""
        return [self]


def codec(
    *,
    suffixes: Sequence[str],
    reads: Reads | None = None,
    writes: Writes | None = None,
    magic: Sequence[bytes] = (),
    recognises: Callable[[Path], bool] | None = None,
    photograph: Callable[[Path], str | None] | None = None,
    omits_empty: bool = False,
    one_image: bool = False,
    is_8_bit: Callable[[Path], bool] | None = None,
    name: str | None = None,
) -> Callable[[Callable[..., Any]], Codec]:
    """Register a function that decodes `(path)` or encodes `(path, data)`.

    Args:
        suffixes: The file endings that it takes, in any letter case. The longest match wins.
        reads: "image" returns `Pixels`, or a `Scan` if the file says where they lie; "labels" returns `Labels`, a
            `Mask`, `Stack`, `Hierarchy` or `BoundaryMap`, or a `MaskSequence`; "listing" returns a `Listing`, for a
            file that holds many items; "video" returns a `Video`; "shapes", for what an annotation tool saves, returns
            a `Mask`, or a `Drawing` if the file does not state the image's size; "canvas", for an image in a folder
            such as a Zarr store, returns a `Mask` of which only the shape and the position are used.
        writes: "image" gets an `Image`; "labels" gets a `Mask`, `Stack`, `Hierarchy` or `BoundaryMap`;
            "description" gets the `Path` of saved labels, and describes them for other systems; "correction" gets a
            `Correction` from the workbench.
        magic: The bytes with which such files begin. They choose the reader when a suffix is wrong or shared.
        recognises: Tells by its content whether a file is of this format, where a suffix such as ".json" does not.
        photograph: For shapes, gives the file name of the image that they were drawn on, which is then no mask.
        omits_empty: For shapes, says that the tool writes no file for an image without objects.
        one_image: For a description, says that it holds one image. A large one is then read in blocks. A folder of
            masks gives a file for each, and the settings `truth` and `images` are paired with them by name.
        is_8_bit: For an image, tells quickly that a file's pixels are bytes. Any other file is decoded once before a
            run, to find the range of all images' values.
        name: Defaults to the function's name.
    """

    def register(function: Callable[..., Any]) -> Codec:
        return Codec(
            function=function,
            name=name or function.__name__,
            suffixes=tuple(suffix.lower() for suffix in suffixes),
            reads=reads,
            writes=writes,
            magic=tuple(magic),
            recognises=recognises,
            photograph=photograph,
            omits_empty=omits_empty,
            one_image=one_image,
            is_8_bit=is_8_bit,
        )

    return register
