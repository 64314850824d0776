"""What the labels of one evaluation mean."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal, TypeAlias, get_args

from segassay_api.parameters import Range

Task: TypeAlias = Literal["binary", "partition", "semantic", "instance", "panoptic", "video"]
TASKS: tuple[Task, ...] = get_args(Task)
ClassKey: TypeAlias = int | str
"""What identifies a class: its label, or the name of a label group."""


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """Settled before any work, printed with the results, carried by each pair and part of its cache key."""

    task: Task = "partition"
    preset: str | None = None
    """The challenge whose options and metrics are the defaults: a preset's name, or a TOML file."""
    labels: tuple[int, ...] | None = None
    """The only labels that a mask may hold, besides the void."""
    consensus: Literal["majority", "staple"] | None = None
    """Score against this consensus of the annotators, and not against each of them."""
    ignore: int | None = None
    """Pixels with this true label are void: they take no part, whatever was predicted there."""
    no_void: bool = False
    """The user said that nothing is void. Saying nothing keeps a file's own void, and makes 255 void on video."""
    background: int | None = 0
    """The true label that is no object."""
    own_backgrounds: bool = False
    """The truths' files state different backgrounds, and each is renumbered to 0."""
    prediction_background: int | None = 0
    classes: Mapping[int, str] = field(default_factory=dict)
    """The labels to score, with their names. Empty means all that occur."""
    class_names: Mapping[int, str] = field(default_factory=dict)
    """Names for labels. Unlike `classes` they select nothing, and so change no number."""
    label_groups: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """Classes that are unions of labels and may overlap, such as {"whole": (1, 2), "core": (2,)}. If there are any,
    they are the classes that are scored, and `classes` lists the labels in them."""
    both_empty: Literal["undefined", "best"] = "undefined"
    """What a binary metric gives for a class that neither side holds: no value, or its best one."""
    missed_distance: Annotated[float, Range(0, open=True)] | None = None
    """What a distance counts as if only one side holds the class. By default it is the image's diagonal."""
    things: tuple[int, ...] | None = None
    """The panoptic classes that have instances."""
    categories: Literal["match", "ignore"] = "match"
    """Whether objects match only within their category, where the truth has categories, or by overlap alone."""
    label_map: Mapping[int, int] = field(default_factory=dict)
    """Predicted labels to replace before scoring."""
    label_offset: int = 0
    """A number to add to each predicted label that `label_map` does not list."""
    by_name: bool = True
    """Where both files name or colour their classes, that pairs them. Numbers or none as `label_map` turn this off."""
    name_map: Mapping[str, str] = field(default_factory=dict)
    """From a `label_map` of names: the true label, class or group that each predicted class's name stands for."""
    colours: Mapping[str, int] = field(default_factory=dict)
    """The label of each colour, written "#rrggbb", in colour-coded masks."""
    threshold: float | None = None
    """Values from this one up are foreground."""
    threshold_on: Literal["prediction", "truth", "both", "neither"] = "neither"
    """The side that holds greys or probabilities. A file that is plainly blurred is thresholded on either."""
    object_threshold: float | None = None
    """A campaign method's own `threshold`: the probability from which its pixel is object. It never touches a truth."""
    class_scores: Literal["probabilities", "logits"] | None = None
    """What a prediction's floats are. Only planes that add up to 1 at every pixel are known without it."""
    components: Literal[4, 8, 6, 18, 26] | None = None
    """Split each label into its connected pieces, with this many neighbours to a pixel."""
    components_on: Literal["prediction", "truth", "both"] = "both"
    """The side that is split. The other one numbers its objects, of which some may lie in several pieces."""
    axes: str | None = None
    """What each axis of an array is, such as "bchw": batch, class, object (`n`), depth, height and width."""
    size: tuple[Annotated[int, Range(1)], ...] | None = None
    """The image's height and width, after the depth of a stack, for drawn truths whose files state none."""
    class_property: str | None = None
    """The property that holds the class of each GeoJSON feature, such as "landuse"."""
    spacing: tuple[Annotated[float, Range(0, open=True)], ...] | None = None
    """The size of a pixel along each array axis, in place of what the files say."""
    unit: str | None = None
    image_range: tuple[float, float] | None = None
    """The values that become black and white where an image without 8 bits is scaled for a segmenter or a metric."""
    soft: bool = False
    """Predictions are soft boundary maps, not label maps."""
    levels: Annotated[int, Range(1, 10_000)] = 99
    """The number of thresholds at which a hierarchy or soft boundary map is scored."""
    ids: Literal["given", "matched"] = "given"
    """Whether a video's predicted labels are those of its truth, or are matched to them once a clip."""
    resize: bool = False
    """Resize a prediction to its truth by nearest neighbour, where their shapes differ."""
    resample: bool = False
    """Put a prediction on its truth's grid by nearest neighbour, where their headers place them differently."""
    geometry: Literal["match", "ignore"] = "match"
    """Whether pixels are paired by their position in the world, or by their index whatever the headers say."""
    missing: Literal["refuse", "worst"] = "refuse"
    """What to do about a saved prediction that is absent or unusable."""

    def mapped(self, label: int) -> int:
        """The number that `label_map` and `label_offset` give a predicted label. A void label such as 255 stays."""
        is_void = label == self.ignore and label != 0
        return self.label_map.get(label, label if is_void else label + self.label_offset)

    def class_name(self, key: ClassKey) -> str:
        """What a class is called: the name that it was given, or else its colour or its number."""
        if isinstance(key, str):
            return key
        listed = self.classes.get(key)
        if listed and listed != str(key):
            return listed
        colours = (colour for colour, label in self.colours.items() if label == key)
        return self.class_names.get(key) or next(colours, str(key))

    def sorted_classes(self, keys: Iterable[ClassKey]) -> list[ClassKey]:
        """Put groups in the order in which they were given, and then labels in rising order."""
        found = set(keys)
        groups = [name for name in self.label_groups if name in found]
        return [*groups, *sorted(found.difference(groups))]

    def to_dict(self) -> dict[str, Any]:
        """Return every option by its name."""
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}
