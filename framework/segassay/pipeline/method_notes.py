"""What sets one method of a plan apart from the others: it gives no probabilities, has help, or needs an option."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from segassay.pipeline.methods import Computed, Method, Saved
from segassay.scoring.record_tables import RecordTable
from segassay_api import InputError, abbreviate

_FOR_ANY_METHOD = "label-map|prediction-background"
_FOR_SAVED_MASKS = f"{_FOR_ANY_METHOD}|geometry|resample(?!-)|resize|class-scores"


def check_probabilities(records: Mapping[Method, RecordTable], names: Mapping[Method, str]) -> None:
    """Stop if no method has the probabilities that a metric needs, or if one has them only for some items."""
    lacking = {method: _without_probabilities(table) for method, table in records.items()}
    none_has_them = all(lacking.values())
    for method, items in lacking.items():
        if items and (none_has_them or _has_probabilities(records[method])):
            raise InputError(
                f"A metric needs class probabilities, and {names.get(method, 'the segmenter')} gives none for "
                f"{abbreviate(sorted(items), 4)}. Return Probabilities(values) or Probabilities.from_logits(values) "
                "for every item, or leave out the metrics on probabilities."
            )


def method_notes(method: Method, name: str, records: RecordTable, methods: Sequence[Method]) -> Iterator[str]:
    """Yield the notes for the results of one of these `methods`."""
    from segassay.results.wording import SIMULATED_USER

    if _without_probabilities(records):
        yield f"{name} returns no probabilities, so the metrics on them are undefined for it."
    if (clicks := _clicks(method)) and not all(map(_clicks, methods)):
        prompts = "1 prompt" if clicks == 1 else f"up to {clicks} prompts"
        yield f"{name} gets {prompts} from {SIMULATED_USER}. The automatic methods get no such help."


def naming_the_table(method: Method, table: str, reworded: Callable[[str], str]) -> Callable[[str], str]:
    """Extend `reworded` to say where a cure for this method goes. At the top of the file, it would apply to all."""
    return partial(_with_table, _FOR_SAVED_MASKS if isinstance(method, Saved) else _FOR_ANY_METHOD, table, reworded)


def _with_table(own_options: str, table: str, reworded: Callable[[str], str], message: str) -> str:
    text = reworded(message)
    advice = rf"(?<!out )--(?:{own_options})\b"
    # An option that is still there afterwards is quoted from the method's own error.
    is_advised = re.search(advice, message) and not re.search(advice, text)
    return f"{text} Put it in {table}." if is_advised else text


def _clicks(method: Method) -> int | None:
    return method.clicks if isinstance(method, Computed) else None


def _without_probabilities(records: RecordTable) -> list[str]:
    """The items for which a segmenter returned no probabilities, although a metric needs them."""
    rows = records.rows(needing="lacks_probabilities")
    return [item for item, row in rows if any(record.lacks_probabilities for record in row)]


def _has_probabilities(records: RecordTable) -> bool:
    return any(not any(each.lacks_probabilities or each.cause for each in row) for _, row in records.rows())
