"""Refusals of damaged files that several formats share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from segassay_api import InputError

# Deflate packs at most 1,032 bytes into one, GIF 2,731 pixels and JPEG's Huffman coding 512.
_DENSEST = 4096


def truncated(path: Path) -> InputError:
    """The refusal of a file that ends too early."""
    return InputError(f"{path} is truncated: it ends before its data does. Copy or save it again.")


def damaged(path: Path, kind: str, fault: object) -> InputError:
    """The refusal of a file of this kind, such as "PNG", for the given fault."""
    return InputError(f"{path} is a damaged {kind} file: {fault}. Copy or save it again.")


@contextmanager
def header_faults(path: Path, kind: str) -> Iterator[None]:
    """Refuse a file whose text header lacks a field, or has one that does not parse."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise damaged(path, kind, f"its header lacks {error}") from None
    except (ValueError, OverflowError) as error:
        raise damaged(path, kind, error) from None


def check_room(size: int, packed_size: int, path: Path) -> None:
    """Refuse a header that promises more than the file can unpack to, before memory is set aside for it."""
    if size > _DENSEST * packed_size:
        raise truncated(path)
