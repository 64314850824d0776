import pickle
from dataclasses import asdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segassay import compact
from segassay.compact import ByName, LazyList, PackedList
from segassay.io.name_tables import ItemTable, SourcesByName
from segassay_api import Item

quick = settings(max_examples=100, derandomize=True, deadline=None)
names = st.text("ab/_1", min_size=1, max_size=4)


@quick
@given(st.lists(st.tuples(st.integers(0, 40), st.integers() | st.none()), max_size=80))
def test_a_packed_list_holds_what_a_list_would(writes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(compact, "_BLOCK", 3)
        patch.setattr(compact, "_BYTES_IN_MEMORY", 200)
        packed, plain = PackedList(), []
        for position, value in writes:
            if value is None:
                assert packed.get(position) == (plain[position] if position < len(plain) else None)
                continue
            plain += [None] * (position + 1 - len(plain))
            packed[position] = plain[position] = value
        assert list(packed) == plain
        assert [packed[index] for index in range(-len(plain), 0)] == plain
        assert list(packed[3:20:2]) == plain[3:20:2]


@quick
@given(st.dictionaries(names, st.integers()), st.lists(names))
def test_a_mapping_by_name_finds_what_a_dict_would(plain, asked):
    mapping = ByName.packed(plain.items())
    asked = [*plain, *asked, *reversed(plain)]
    assert [mapping.get(name) for name in asked] == [plain.get(name) for name in asked]
    assert list(mapping.items()) == list(plain.items())
    assert 1 not in mapping


def test_lazy_collections_pickle_as_plain_ones():
    squares = ByName(["a", "b"], LazyList([2, 3], lambda number: number**2))
    assert type(copy := pickle.loads(pickle.dumps(squares))) is dict
    assert copy == {"a": 4, "b": 9}


@quick
@given(st.dictionaries(names, st.tuples(st.lists(names, max_size=2), st.none() | names), max_size=6))
def test_tables_give_back_their_items_and_files(described):
    files = {
        name: [Path("truth", f"{name}{end}.png") for end in ends] + [Path("shared.json")]
        for name, (ends, _) in described.items()
    }
    items = [
        Item(name, Path(name), files[name], group=group, aliases=tuple(ends))
        for name, (ends, group) in described.items()
    ]
    assert list(map(asdict, ItemTable(items))) == list(map(asdict, items))
    assert dict(SourcesByName(files.items())) == files
