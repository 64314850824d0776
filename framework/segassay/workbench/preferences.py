"""What outlasts the server. A browser's own storage would not, since the port changes."""

import json
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from segassay_api.atomic import atomic_write

_RECENT = 8


class Preferences:
    """A JSON file in the user's configuration folder."""

    def __init__(self, file: Path) -> None:
        self._file, self._turn = file, threading.Lock()

    def read(self) -> dict[str, Any]:
        """A missing or damaged file holds no preferences."""
        with suppress(OSError, ValueError):
            if isinstance(stored := json.loads(self._file.read_bytes()), dict):
                return stored
        return {}

    def update(self, **changes: Any) -> None:
        """A home folder that cannot be written costs only the preferences."""
        with self._turn, suppress(OSError), atomic_write(self._file) as draft:
            draft.write_text(json.dumps(self.read() | changes))

    def opened(self, path: Path) -> None:
        """Put a path first among the recent ones."""
        self.update(recent=list(dict.fromkeys([str(path), *self.read().get("recent", ())]))[:_RECENT])
