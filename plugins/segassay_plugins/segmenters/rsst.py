"""Recursive shortest spanning trees: hierarchies made by merging the most alike neighbours, one pair at a time."""

from typing import Annotated, Any, Literal

from segassay_api import Hierarchy, Image, Range, segmenter
from segassay_plugins.segmenters._models.locating import Device, locate, require

_Regions = Annotated[int | None, Range(1), "Cut at this many regions, in place of the automatic stopping rule."]
_Leaves = Annotated[int, Range(1), "The most regions that the first stage leaves, as the finest level."]
_Features = Annotated[
    Literal["facebook/dinov2-small"] | str | None,
    "A DINOv2 model, by hub name or folder, whose features are a further cue. It needs the extra `models`.",
]


@segmenter
def rsst(image: Image, *, regions: _Regions = None, leaves: _Leaves = 4000) -> Hierarchy:
    """Recursive shortest spanning tree: always merge the neighbours that add least to the squared colour error.

    Source: after Morris, Lee and Constantinides, 1986, with Ward's cost in L*u*v*.
    """
    from segassay_plugins.segmenters._common.colour import to_luv
    from segassay_plugins.segmenters._rsst.trees import ward_tree

    return ward_tree(to_luv(image), leaves, regions)


def _load_network(*, features: _Features = None, device: Device = None) -> Any:
    if features is None:
        return None
    require("torch", "transformers")
    from segassay_plugins.segmenters._models.features import load

    return load(features, device)


def _hub_revision(*, features: _Features = None) -> str:
    return "" if features is None else locate(features)[1] or ""


@segmenter(setup=_load_network, version=_hub_revision)
def mrsst(
    image: Image,
    network: Any,
    *,
    regions: _Regions = None,
    leaves: Annotated[
        int | None, Range(1), "The most regions that the first stage leaves. By default 1,000, or 2,000 with features."
    ] = None,
    homogeneity: Annotated[bool, "Compare regions by their shades and texture, not by their mean colour."] = True,
    melting: Annotated[bool, "Dissolve weak borders first."] = True,
    compactness: Annotated[bool, "Prefer merges that give a compact shape."] = True,
    regularity: Annotated[bool, "Dissolve jagged borders first."] = True,
    inclusion: Annotated[bool, "Prefer to merge a region with what surrounds it."] = True,
) -> Hierarchy:
    """Modified RSST: merge small regions by colour, then large ones by appearance, borders and shape.

    Source: a reconstruction after Adamek, O'Connor and Murphy, 2005.
    """
    from segassay_plugins.segmenters._common.colour import to_luv
    from segassay_plugins.segmenters._rsst.syntactic import WITH_FEATURES, Powers
    from segassay_plugins.segmenters._rsst.trees import syntactic_tree

    powers, features = Powers(), None
    if network is not None:
        from segassay_plugins.segmenters._models.features import patch_features

        powers, features = WITH_FEATURES, patch_features(image, network)
    if leaves is None:
        leaves = 1000 if features is None else 2000
    if not homogeneity:
        powers = powers._replace(mean_colour=1.0, shades=0.0, lightness=0.0, texture=0.0)
    if not melting:
        powers = powers._replace(edge=0.0)
    if not compactness:
        powers = powers._replace(neck=0.0)
    if not regularity:
        powers = powers._replace(straightness=0.0)
    if not inclusion:
        powers = powers._replace(exposure=0.0, frame=0.0)
    return syntactic_tree(to_luv(image), leaves, powers, regions, features)
