"""Reading a TOML file that a person wrote."""

import tomllib
from pathlib import Path
from typing import Any

from segassay_api import InputError


def read_toml(path: Path, role: str) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot open the {role} {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the UTF-8 encoding.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, a path with \\ needs 'single quotes', "
            "numbers use a decimal point, and true and false are lower case."
        ) from None
