"""Refusals of damaged files that several formats share."""

from pathlib import Path

from segassay_api import InputError

# Deflate packs at most 1,032 bytes into one, GIF 2,731 pixels and JPEG's Huffman coding 512.
_DENSEST = 4096


def truncated(path: Path) -> InputError:
    return InputError(f"{path} is truncated: it ends before its data does. Copy or save it again.")


def damaged(path: Path, kind: str, fault: object) -> InputError:
    return InputError(f"{path} is a damaged {kind} file: {fault}. Copy or save it again.")


def check_room(size: int, packed_size: int, path: Path) -> None:
    """Refuse a header that promises more than the file can unpack to, before memory is set aside for it."""
    if size > _DENSEST * packed_size:
        raise truncated(path)
