"""Single quotes on Windows' Command Prompt, which passes them on as if they were part of the argument."""

from collections.abc import Sequence


def without_single_quotes(arguments: Sequence[str]) -> list[str]:
    """Read single quotes as other shells do, so that a command from a message or the manual can be pasted.

    For example, `'my masks/{name}.png'` arrives as two arguments, which become one without the quotes.
    """
    result, pending = [], list(arguments)
    while pending:
        length = _quoted_length(pending)
        result.append(" ".join(pending[:length])[1:-1] if length else pending[0])
        del pending[: length or 1]
    return result


def _quoted_length(arguments: list[str]) -> int:
    """How many of the first arguments lie between an opening and a closing quote. It is 0 if there are no such."""
    if not arguments[0].startswith("'"):
        return 0
    rest = [arguments[0][1:], *arguments[1:]]
    return next((count for count, argument in enumerate(rest, 1) if argument.endswith("'")), 0)
