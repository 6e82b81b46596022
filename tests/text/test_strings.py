import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmsql_udfs.runtime import strings
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.text.fingerprints import fingerprints_of


@given(st.lists(st.lists(st.none() | st.text("a\0é", max_size=20)), max_size=3))
def test_a_table_numbers_strings_by_arrival(batches):
    table, known = strings.StringTable(), {}
    for batch in batches:
        expected = [-1 if each is None else known.setdefault(each, len(known)) for each in batch]
        assert table.add(pa.array(batch, pa.string())).tolist() == expected
    assert table.strings().to_pylist() == list(known)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("start", ["", "https://é.example/"])
def test_ranks_follow_the_bytes(monkeypatch, threads, start):
    monkeypatch.setattr(strings, "_BLOCK", 700)
    rng = np.random.default_rng(0)
    values = [
        start + "".join("a\0é"[index] for index in rng.integers(3, size=size - 1)) if size else None
        for size in rng.integers(14, size=6000)
    ]
    codes = np.empty(len(values), np.int32)
    columns = [pa.array(values[:1000]), pa.array(values)[1000:]]
    ranks = strings.number_strings(columns, codes, Job(threads))
    ordered = sorted(set(values) - {None}, key=str.encode)
    assert len(ranks) == len(ordered)
    assert [ordered[ranks[code]] if code >= 0 else None for code in codes] == values


def test_fingerprints_tell_small_edits_apart_and_never_change():
    texts = [
        f"member {a} branch{b}" + "\0" * c for a in range(99) for b in range(99) for c in (0, 1)
    ]
    assert len(set(fingerprints_of(pa.array(texts)))) == len(texts)
    assert fingerprints_of(pa.array([None, "", "Otters hunt fish"])).tolist() == [
        0,
        11400714819323198485,
        16573022926297250273,
    ]
