"""The fields of COCO's JSON files that scoring needs.

Annotations stay dicts, which are checked twice as fast as models. Each gets every field, if only with its default.
"""

from pathlib import Path
from typing import Annotated, TypeAlias

from pydantic import BaseModel, BeforeValidator, Discriminator, Field, FiniteFloat, PositiveInt, Tag, ValidationError
from typing_extensions import TypedDict  # Before Python 3.12, pydantic takes no other.

from segassay_api import InputError
from segassay_plugins._text_files import read_json

ImageId: TypeAlias = int | str
_Id: TypeAlias = Annotated[int, Field(ge=0, lt=2**63)]
# pycocotools counts in 32-bit fifths of a pixel.
_Coordinate: TypeAlias = Annotated[float, Field(ge=-1e6, le=1e6)]
_FileName: TypeAlias = Annotated[str, Field(pattern=r"^[^\x00]*$")]
_OPTIONAL = Field(default=None)


class Runs(TypedDict):
    """A run-length encoded mask. Its size is height and width."""

    size: tuple[PositiveInt, PositiveInt]
    counts: str | list[Annotated[int, Field(ge=0, lt=2**32)]]


class Instance(TypedDict):
    """One annotated or detected object."""

    image_id: Annotated[ImageId | None, _OPTIONAL]
    file_name: Annotated[_FileName | None, _OPTIONAL]
    """Results may name their image in place of its id, or as well."""
    category_id: _Id
    segmentation: Annotated[
        Annotated[Runs, Tag("rle")] | Annotated[list[list[_Coordinate]], Tag("polygons")],
        Discriminator(lambda value: "rle" if isinstance(value, dict) else "polygons"),
    ]
    iscrowd: Annotated[bool | None, Field(default=False)]
    score: Annotated[FiniteFloat | None, _OPTIONAL]
    area: Annotated[FiniteFloat | None, _OPTIONAL]
    bbox: Annotated[tuple[float, float, float, float] | None, BeforeValidator(lambda box: box or None), _OPTIONAL]


class PanopticSegment(TypedDict):
    """One segment of a panoptic PNG, named by its id."""

    id: _Id
    category_id: _Id
    iscrowd: Annotated[bool | None, Field(default=False)]


class PanopticImage(TypedDict):
    """The PNG that holds one image's segments, and what each segment is."""

    image_id: ImageId
    file_name: _FileName
    segments_info: list[PanopticSegment]


class Photograph(BaseModel):
    """An entry of `images`."""

    id: ImageId
    file_name: _FileName | None = None
    height: PositiveInt | None = None
    width: PositiveInt | None = None


class Category(BaseModel):
    """An entry of `categories`."""

    id: _Id
    name: str | None = None
    isthing: bool | None = None


class Document(BaseModel):
    """What the two kinds of COCO file share."""

    images: list[Photograph] | None = None
    """None in a file of results."""
    categories: list[Category] = []


class Instances(Document):
    """A file of objects, each with its own mask."""

    annotations: list[Instance]


class Panoptic(Document):
    """A file that refers to a PNG of segments for each image."""

    annotations: list[PanopticImage]


def read_document(path: Path) -> Instances | Panoptic:
    """Read and check a COCO file of either kind. A bare list is taken for results."""
    content = read_json(path)
    if isinstance(content, list):
        content = {"annotations": content}
    if not isinstance(content, dict) or not isinstance(entries := content.get("annotations"), list):
        raise InputError(f'{path} is not a COCO file: it is neither a list of results nor has a list of "annotations".')
    is_panoptic = bool(entries) and isinstance(entries[0], dict) and "segments_info" in entries[0]
    try:
        return Panoptic.model_validate(content) if is_panoptic else Instances.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])[1:]
        found = "" if first["type"] == "missing" else f", but it is {first['input']!r:.60}"
        raise InputError(f"{path} is not a COCO file of masks. At {place}: {first['msg']}{found}.") from None
