"""Pairing classes by their colours, where the files have palettes."""

from segassay.io.packed_colours import GREY_TO_COLOUR, colour_name
from segassay.protocol.interpreting import present_labels
from segassay.protocol.names import WITH_CLASSES, with_moves
from segassay_api import InputError, Mask, Protocol, abbreviate


def paired_by_colour(prediction: Mask, truth: Mask, protocol: Protocol, source: object) -> Mask:
    """Where both palettes hold the same colours in another order, give the prediction the truth's indices."""
    if prediction.palette == truth.palette or protocol.task == "partition" or protocol.threshold is not None:
        return prediction
    if not truth.palette or protocol.task == "instance" or protocol.ids == "matched":
        _check_black_is_first(prediction, truth, protocol, source)
        return prediction
    colours = {label: prediction.palette.get(label, 0) for label in present_labels(prediction.labels)}
    indices = {colour: label for label, colour in sorted(truth.palette.items(), reverse=True)}
    differing = {label: colour for label, colour in colours.items() if truth.palette.get(label) != colour}
    moves = {label: indices[colour] for label, colour in differing.items() if colour in indices}
    if len(moves) == len(differing):
        return with_moves(prediction, moves)
    if not moves:
        return prediction
    unknown = [colour_name(colour) for label, colour in differing.items() if label not in moves]
    raise InputError(
        f"{source} has some of its truth's colours at other places in its palette, and some that the truth lacks "
        f"({abbreviate(unknown, 4)}). Give --label-map none to compare palette indices, or give the class of every "
        "colour, as in --colours '#000000=0,#800000=1'."
    )


def _check_black_is_first(prediction: Mask, truth: Mask, protocol: Protocol, source: object) -> None:
    """An adaptive palette may put a black background anywhere."""
    if not prediction.palette.get(0) or truth.palette.get(0) or protocol.prediction_background != 0:
        return
    black = [label for label in present_labels(prediction.labels) if prediction.palette.get(label) == 0]
    if black:
        raise InputError(
            f"{source} has black at place {black[0]} of its palette, and {colour_name(prediction.palette[0])} at 0. "
            "Give --label-map none if its palette indices are the labels. If black is its background, save it as RGB."
        )


def refuse_doubtful_greys(prediction: Mask, truth: Mask, protocol: Protocol, source: object) -> None:
    """Stop if one side has a palette of greys, and the greys pair with the other side's labels as well as its indices.

    A PNG optimiser turns the greys 0 and 2 into the indices 0 and 1, in either order.
    """
    if bool(prediction.palette) == bool(truth.palette) or protocol.task == "partition":
        return
    own, other = (prediction, truth) if prediction.palette else (truth, prediction)
    if own.palette.get(0, 0) % GREY_TO_COLOUR or own.palette.get(1, 0) % GREY_TO_COLOUR:
        return
    colours = {label: own.palette.get(label, 0) for label in present_labels(own.labels)}
    greys = {label: colour // GREY_TO_COLOUR for label, colour in colours.items() if colour != own.palette.get(0, 0)}
    if any(colour % GREY_TO_COLOUR for colour in colours.values()):
        return
    moved = {grey: label for label, grey in greys.items() if grey not in (label, protocol.ignore)}
    # Without classes, only the background's number matters.
    clashes = moved.keys() & (present_labels(other.labels) if moved and protocol.task in WITH_CLASSES else {0})
    if clashes:
        grey, name = min(clashes), source if own is prediction else f"The truth of {source}"
        raise InputError(
            f"{name} shows the grey {grey} at place {moved[grey]} of its palette, and either could be the label. Give "
            "--label-map none if the places are the labels. If the greys are, save it as a grey PNG without a palette."
        )
