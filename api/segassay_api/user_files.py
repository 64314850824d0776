"""Files and folders as users' systems and editors leave them."""

import json
from pathlib import Path

from segassay_api.errors import InputError

_WINDOWS_OWN = {"thumbs.db", "desktop.ini", "$recycle.bin", "system volume information"}


def is_hidden(name: str) -> bool:
    """Return whether an entry of a folder is none of the user's data, and should be passed over.

    Such a name starts with a dot, or is one that macOS or Windows adds, like `__MACOSX` and `Thumbs.db`.
    """
    return name.startswith((".", "__MACOSX")) or name.lower() in _WINDOWS_OWN


def read_text(path: Path) -> str:
    """Return all of a text file in any of Unicode's encodings, with each line ended by a line feed.

    For example, `>` in Windows PowerShell writes UTF-16. A file that is not Unicode raises an `InputError`.
    """
    content = path.read_bytes()
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not Unicode text at byte {error.start}. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
