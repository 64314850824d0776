"""The message for a feature whose optional libraries are not installed."""

from segassay_api.errors import InputError


class _MissingExtraError(InputError):
    pass


def is_missing_extra(error: BaseException | None) -> bool:
    """Whether an error, perhaps reworded since, comes from `missing_extra`. No prediction is to blame for that."""
    return error is not None and (isinstance(error, _MissingExtraError) or is_missing_extra(error.__context__))


def missing_extra(feature: str, extra: str) -> InputError:
    """Build the refusal of a feature that needs one of segassay's extras, with the command that installs it.

    For example, `missing_extra("Reading a.dcm", "dicom")` ends with `pip install "pydicom>=3.0.1"`. The command names
    the libraries, since segassay itself is in no package index.
    """
    from importlib.metadata import requires  # It is slow to import.

    lines = (line.partition(";") for line in requires("segassay") or ())
    libraries = [f'"{library}"' for library, _, marker in lines if marker.strip() == f"extra == '{extra}'"]
    command = f"pip install {' '.join(libraries)}"
    return _MissingExtraError(f"{feature} needs the extra `{extra}`. Install it with: {command}")
