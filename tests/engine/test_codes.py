import numpy as np
import pyarrow as pa

from dmsql_udfs.runtime.codes import encode
from dmsql_udfs.runtime.job import Job


def test_much_text_is_numbered_in_byte_order():
    random = np.random.default_rng(0)
    words = [None, "", "é", "a\0", "a", *(f"https://example/{n}" for n in range(40_000))]
    columns = [[words[n] for n in random.integers(len(words), size=150_000)] for _ in range(2)]
    codes, examples = encode([pa.array(column) for column in columns], Job(threads=3))
    values = columns[0] + columns[1]
    distinct = sorted(set(values) - {None}, key=str.encode)
    ranks = {None: -1} | {word: rank for rank, word in enumerate(distinct)}
    assert np.concatenate(codes).tolist() == [ranks[value] for value in values]
    assert [values[index] for index in examples] == distinct
