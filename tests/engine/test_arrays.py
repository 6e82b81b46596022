"""The runtime's sorting and string look-up, against numpy and a dict."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmsql_udfs.runtime.sorting import ascending
from dmsql_udfs.runtime.strings import StringTable, byte_order

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    "values",
    [
        np.empty(0),
        np.array([0.0, -0.0, np.inf, -np.inf, 5e-324, -5e-324, 1.0, -1.0]),
        RANDOM.normal(size=50_000),
        RANDOM.integers(-3, 3, 5000).astype(float),
        1e15 + RANDOM.permutation(50_000) / 8,
        -1 - RANDOM.integers(0, 3, 40) * 2.0**-52,
    ],
    ids=["empty", "extremes", "normal", "ties", "all close", "few close"],
)
def test_ascending_sorts(values):
    order, in_order = ascending(values)
    assert np.array_equal(np.sort(order), np.arange(len(values)))
    assert np.array_equal(values[order], in_order)
    assert np.array_equal(in_order, np.sort(values))


TEXT = st.text("ab\0é", max_size=20)


@given(st.lists(TEXT, unique=True), st.lists(st.none() | TEXT), st.booleans())
def test_a_string_table_finds_what_it_holds_and_nothing_else(known, others, is_large):
    table = StringTable()
    table.add(pa.array(known, pa.string()))
    asked = [*others, *known]
    column = pa.array(["skipped", *asked], pa.large_string() if is_large else pa.string())[1:]
    numbers = {text: number + 7 for number, text in enumerate(known)}
    assert table.find(column, 7).tolist() == [numbers.get(text, -1) for text in asked]
    assert len(table) == len(known)


@given(st.lists(TEXT, min_size=1, max_size=30), TEXT)
def test_byte_order_is_stable(texts, prefix):
    column = [prefix + texts[index * 7 % len(texts)] for index in range(300)]
    expected = sorted(range(300), key=lambda row: column[row].encode())
    assert byte_order(pa.array(column)).tolist() == expected
