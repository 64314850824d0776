"""What sets one method of a plan apart from the others: it gives no probabilities, or it is helped by prompts."""

from collections.abc import Iterator, Mapping, Sequence

from segassay.pipeline.methods import Computed, Method
from segassay.scoring.record_tables import RecordTable
from segassay_api import InputError, abbreviate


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


def _clicks(method: Method) -> int | None:
    return method.clicks if isinstance(method, Computed) else None


def _without_probabilities(records: RecordTable) -> list[str]:
    """The items for which a segmenter returned no probabilities, although a metric needs them."""
    rows = records.rows(needing="lacks_probabilities")
    return [item for item, row in rows if any(record.lacks_probabilities for record in row)]


def _has_probabilities(records: RecordTable) -> bool:
    return any(not any(each.lacks_probabilities or each.cause for each in row) for _, row in records.rows())
