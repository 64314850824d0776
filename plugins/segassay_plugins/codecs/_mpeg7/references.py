"""Files as relative URIs, so that a description moves together with what it describes."""

import os
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes, urlsplit


def reference(target: Path, folder: Path) -> str:
    """The URI of `target` in a document that lies in `folder`."""
    target, folder = Path(os.path.abspath(_without_dots(target))), Path(os.path.abspath(_without_dots(folder)))
    if not target.is_relative_to(folder):
        target, folder = target.parent.resolve() / target.name, folder.resolve()
    if target.drive != folder.drive:
        return target.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(target, folder)).as_posix()))


def _without_dots(path: Path) -> Path:
    """After a symbolic link, `..` leads elsewhere than the text suggests."""
    return path.resolve() if ".." in path.parts else path


def local_file(uri: str, document: Path) -> Path | None:
    """The file that a URI in `document` names, or None if it is not on this machine."""
    try:
        parts = urlsplit(uri.strip())
    except ValueError:  # Its host is malformed.
        return None
    name = os.fsdecode(unquote_to_bytes(parts.path))
    if parts.scheme not in ("", "file") or parts.netloc or name.replace("\\", "/").startswith("//"):
        return None
    if os.name == "nt" and parts.scheme:
        name = name.removeprefix("/")
    return document.resolve().parent / name
