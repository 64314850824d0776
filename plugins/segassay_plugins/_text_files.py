"""Reading JSON in any of Unicode's encodings, with a message that names the file if that fails."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from segassay_api import InputError, read_text


def read_json(path: Path, object_hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    """Return what a JSON file holds. The hook gets each of its objects as soon as that is read."""
    from pydantic_core import from_json  # It is three times as fast as Python's own parser, but takes no hook.

    try:
        text = read_text(path)
        return json.loads(text, object_hook=object_hook) if object_hook else from_json(text)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
