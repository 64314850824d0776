"""The parameter file: everything that `segment` can be told, apart from its inputs and output."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from segassay.arguments import as_specs
from segassay.io.toml import read_toml
from segassay.io.video.index import relative_reference
from segassay.messages import log
from segassay.registry.binding import parse_spec
from segassay.registry.registry import load_registry
from segassay.visuals.named import bind_view
from segassay_api import InputError, Range, Segmenter
from segassay_api.atomic import atomic_write
from segassay_api.errors import unknown_name
from segassay_api.parameters import Parameter


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keys of a parameter file. They are also the arguments of `segment_files`."""

    segmenter: str = ""
    frames: str | None = None
    sequence: bool = False
    keep_labels: bool = False
    keep_probabilities: bool = False
    hierarchy: bool = False
    level: Annotated[float, Range(0, 1)] | None = None
    image_range: tuple[float, float] | None = None
    scribbles: Path | None = None
    views: tuple[str, ...] = ()
    truth: Path | None = None
    timeout: Annotated[float, Range(0, 1e7, open=True)] | None = None
    plugins: tuple[Path, ...] = ()
    parameters: Mapping[str, Any] = field(default_factory=dict)


KEYS = {name: Parameter(name, hint) for name, hint in get_type_hints(Settings, include_extras=True).items()}


def read_settings(path: Path, **overrides: Any) -> Settings:
    """Read and check a parameter file, whose paths are relative to itself. `overrides` replace its keys."""
    document = read_toml(path, "parameter file")
    try:
        return _settings(document, path.absolute().parent, overrides)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def write_settings(path: Path, settings: Settings) -> None:
    """Write a file that `read_settings` and `segment --params` take. Keys at their defaults are left out."""
    import tomli_w

    changed = {key: value for key, value in vars(settings).items() if value != getattr(Settings(), key)}
    with atomic_write(path) as draft:
        draft.write_text(tomli_w.dumps(_plain(changed, path.absolute().parent)), encoding="utf-8")


def parse_frames(text: str) -> slice:
    """Read START:STOP:STEP as Python reads a slice, but only forwards."""
    match = re.fullmatch(r"(-?\d{1,15})?:(-?\d{1,15})?(?::(0*[1-9]\d{0,14})?)?", re.sub(r"\s*:\s*", ":", text.strip()))
    if not match:
        raise InputError(
            f"Cannot read the frames {text!r}. Write START:STOP:STEP, such as 0:100, 50: or ::5. "
            "Frames count from 0, STOP is left out, and STEP is at least 1."
        )
    return slice(*(part and int(part) for part in match.groups()))


def _settings(document: dict[str, Any], folder: Path, overrides: dict[str, Any]) -> Settings:
    table = document.pop("parameters", {})
    if not isinstance(table, dict):
        raise InputError("parameters must be a table: a line [parameters], and below it lines such as q = 64.")
    for key in document:
        if key not in KEYS:
            raise InputError(f"{unknown_name('key', key, KEYS)} The segmenter's own go below a line [parameters].")
    document["views"] = as_specs(document.get("views", []))
    own = Settings(**{key: KEYS[key].convert(value, "the file", folder) for key, value in document.items()})
    settings = replace(own, **{**overrides, "plugins": (*own.plugins, *overrides.get("plugins", ()))})
    if not settings.segmenter:
        raise InputError('It names no segmenter. Add a first line such as segmenter = "srm", or give --with.')
    if settings.frames is not None:
        parse_frames(settings.frames)
    for view in settings.views:
        bind_view(view)
    (name, typed), (own_name, written) = parse_spec(settings.segmenter), parse_spec(own.segmenter)
    if twice := set(written) & set(table):
        raise InputError(f"{min(twice)} is given twice. Keep one.")
    given = {**table, **written}
    if own_name not in ("", name) and given:
        log.warning(f"The file's parameters are for {own_name}, so {name} does not get them.")
        given = {}
    known = load_registry(settings.plugins).get(Segmenter, name).parameters
    values = {}
    for base, entries in ((folder, given), (None, typed if "segmenter" in overrides else {})):
        for key, value in entries.items():
            if key not in known:
                hint = f" Move {key} above the line [parameters]." if key in KEYS else ""
                raise InputError(f"{unknown_name('parameter', key, known, name)}{hint}")
            values[key] = known[key].convert(value, name, base)
    return replace(settings, segmenter=name, parameters=values)


def _plain(value: Any, folder: Path) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(entry, folder) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry, folder) for entry in value]
    if isinstance(value, os.PathLike):
        return relative_reference(Path(value), folder)
    return "none" if value is None else value
