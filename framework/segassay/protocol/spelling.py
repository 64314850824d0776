"""Spelling the options in a message as the reader gives them.

Messages are written for the command line, as in "Give --ignore 255". A campaign file has `ignore = 255` in its place,
and Python has `ignore=255`.
"""

import inspect
import json
import re
from collections.abc import Callable, Collection
from functools import partial, wraps
from typing import Literal, ParamSpec, TypeVar

from segassay.protocol.argument_types import ArgumentTypes
from segassay_api import SegassayError

Interface = Literal["campaign", "python"]
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_SWITCHES = ("resize", "resample", "soft", "sequence", "hierarchy", "keep_labels", "keep_probabilities", "holm")
_TEXTS = ("label_map", "classes")  # A lone number is text for these too.
_SETTINGS = ("media", "images", "scheme")  # `export` and `rank` take these without declaring them.
_PLURALS = {"view": "views", "method": "methods", "plugin": "plugins"}
_VALUE = (
    r"'[^']*'|\"[^\"]*\"|[+-]?\d(?:[\w+=,.-]*\w)?|#[0-9a-f]{6}|\w+=[\w+=,.-]*\w|none|worst|refuse|ignore|match(?:ed)?"
    r"|given|truth|prediction|both|majority|staple|binary|partition|semantic|instance|panoptic|video|logits"
    r"|probabilities|errors|displayed|stored|significance|[bclndhw]{2,5}|mm|um|brats\d+|kits\d+"
)
_OPTION = re.compile(rf"(?<![\w/-])--(no-)?([a-z]+(?:-[a-z]+)*)(?![\w-])(?: ({_VALUE})(?!\w))?")
_OPTIONS_IN_A_ROW = re.compile(rf"{_OPTION.pattern}(?: {_OPTION.pattern})*")
_QUOTED_ERROR = re.compile(
    r"\b\w*(?:Error|Exception|Exit): |\b[A-Z]\w+: (?=.*, line \d+\))|The command (?:exited|wrote) "
)
"""From here on, a plugin or an external command speaks, and any option is its own."""


def respelled(message: str, names: Collection[str], interface: Interface) -> str:
    """Rewrite the options with these names, and leave any other as it is.

    >>> respelled("Give --ignore 255 --task binary, or --resize.", ["ignore", "task", "resize"], "python")
    'Give ignore=255, task="binary", or resize=True.'
    >>> respelled("Give --ignore 255 --task binary.", ["ignore", "task"], "campaign")
    'Give ignore = 255 and task = "binary" (each on its own line).'
    """
    quoted = _QUOTED_ERROR.search(message)
    end = quoted.start() if quoted else len(message)
    message, rest = message[:end], message[end:]
    if "metrics" in names:
        message = re.sub(r"(?<=[ (])-m(?=[).,])", "`metrics`", message)
    if "worst" in names:  # The options of `rank` take the names of metrics.
        message = re.sub(r"--higher (\S+) or --lower \1", r'higher="\1" or lower="\1"', message)
        message = re.sub(r"--worst ([^\s=]+)=([\w.+-]*\w)", r'worst={"\1": \2}', message)
    return _OPTIONS_IN_A_ROW.sub(partial(_respelled_row, names, interface), message) + rest


def naming_keywords(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Wrap a function so that its errors name keyword arguments: its own, and the options of the protocol.

    An argument of the wrong type is refused by its name too.
    """
    argument_types = ArgumentTypes(function)

    @wraps(function)
    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        argument_types.check(arguments, keywords)
        try:
            return function(*arguments, **keywords)
        except SegassayError as error:
            from segassay.protocol.options import OPTIONS

            names = {*inspect.signature(function).parameters, *OPTIONS, *_SETTINGS}
            error.args = (respelled(str(error), names, "python"),)
            raise

    return call


def _respelled_row(names: Collection[str], interface: Interface, row: re.Match[str]) -> str:
    """Only a command line joins its options with spaces."""
    options = [_respelled_option(names, interface, option) for option in _OPTION.finditer(row[0])]
    if len(options) == 1 or all(option.startswith("--") for option in options):
        return " ".join(options)
    if interface == "python":
        return ", ".join(options)
    return f"{', '.join(options[:-1])} and {options[-1]} (each on its own line)"


def _respelled_option(names: Collection[str], interface: Interface, option: re.Match[str]) -> str:
    is_negated, name, value = option.groups()
    name = name.replace("-", "_")
    name = _PLURALS.get(name, name)
    if name not in names:
        return option[0]
    is_python = interface == "python"
    start = f"{name}=" if is_python else f"{name} = "
    if name in _SWITCHES:
        state = str(not is_negated)
        return start + (state if is_python else state.lower()) + (f" {value}" if value else "")
    if value is None:
        return f"`{name}`"
    if re.fullmatch(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?", value) and name not in _TEXTS:
        return start + value
    # Python and TOML both read the escapes of JSON.
    return start + json.dumps(value.strip("'\""), ensure_ascii=False)
