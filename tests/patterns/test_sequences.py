import gzip
import math
import random
from itertools import accumulate

import numpy as np
import pytest

from tests.patterns import naive
from tests.patterns.tables import create_events
from tests.support import data_file, refused, rows

A, B, C = ("a",), ("b",), ("c",)


def call(options):
    return f"FROM dmsql.sequential_patterns('events', 'sequence', 'time', 'item', {options})"


def mined(con, options):
    found = rows(con, f"SELECT pattern, count {call(options)}")
    counts = {tuple(map(tuple, pattern)): count for pattern, count in found}
    assert len(counts) == len(found)
    return counts


def random_sequences(seed):
    rng = random.Random(seed)
    width, widest = rng.randint(2, 7), rng.choice([1, 2, 3])
    return [[(0, [0])]] + [
        [
            (time, rng.choices(range(width), k=rng.randint(widest == 1, widest)))
            for time in accumulate(rng.choices([1, 2, 5], k=rng.randint(1, 9 - widest)))
        ]
        for _ in range(rng.randint(2, 12))
    ]


@pytest.mark.parametrize(
    ("gap", "steps"), [(None, None), (2, None), (6, None), (None, 1), (None, 2), (5, 3)]
)
def test_equals_the_definition(con, gap, steps):
    for seed in range(24):
        sequences, least, longest = random_sequences(seed), 1 + seed % 3, [1, 2, 4, 99][seed % 4]
        create_events(con, sequences)
        options = f"min_count := {least}, max_length := {longest}"
        options += f", max_gap := {gap or 'NULL'}, max_steps := {steps or 'NULL'}"
        limits = gap or math.inf, steps or math.inf
        assert mined(con, options) == naive.sequential_patterns(sequences, least, longest, *limits)


def test_events_at_one_time_are_one_itemset(con):
    create_events(con, [[(1, "ab"), (2, "c")], [(1, "a"), (2, "b"), (3, "c")]])
    found = mined(con, "min_count := 1")
    assert (found[("a", "b"),], found[A, B], found[A, C]) == (1, 1, 2)
    assert mined(con, "min_count := 1, max_steps := 1")[A, C] == 1


def test_order_by_splits_an_event(con):
    con.execute("""
        CREATE TABLE events AS
        FROM (VALUES (1, 5, 'a', NULL), (1, 5, 'b', 'y'), (1, 5, 'c', 'x'))
            t(sequence, time, item, line)""")
    assert (C, B, A) in mined(con, "1, order_by := 'line', max_gap := 0")
    assert (("a", "b", "c"),) in mined(con, "1")


def test_a_list_is_an_event(con):
    con.execute("""
        CREATE TABLE events AS
        FROM (VALUES (1, 1, ['b', 'a']), (1, 2, []), (1, 3, ['c'])) t(sequence, time, item)""")
    assert (("a", "b"), C) in mined(con, "1, max_steps := 2")
    assert (A, C) not in mined(con, "1, max_steps := 1")


@pytest.mark.parametrize(
    ("time", "enough", "too_little"),
    [
        ("DATE '2026-01-01' + time", "INTERVAL 3 DAY", "INTERVAL 71 HOUR"),
        ("DATE '2026-01-01' + time", "3", "2.5"),
        ("TIMESTAMP '2026-01-01' + to_minutes(time)", "'3 minutes'", "INTERVAL 179 SECOND"),
        ("TIMESTAMPTZ '2026-01-01' + to_days(time * 10)", "INTERVAL 1 MONTH", "INTERVAL 29 DAY"),
        ("(DATE '2026-01-01' + time)::TIMESTAMP_NS", "INTERVAL 3 DAY", "INTERVAL 2 DAY"),
        ("time * 0.1", "0.3", "0.299"),
        ("time / 8", "0.375", "0.37"),
        ("time::HUGEINT", "3", "2"),
        ("time::UBIGINT + 9223372036854775806", "3", "2"),
        ("(time - 2) * 2000000000000000000", "6000000000000000000", "5999999999999999999"),
    ],
)
def test_a_gap_is_inclusive_in_every_type_of_time(con, time, enough, too_little):
    create_events(con, [[(1, "a"), (4, "b")], [(1, "c")], [(1, "c")]])
    con.execute(f"CREATE OR REPLACE TABLE events AS SELECT * REPLACE ({time} AS time) FROM events")
    assert (A, B) in mined(con, f"0.1, max_gap := {enough}")
    assert set(mined(con, f"0.1, max_gap := {too_little}")) == {(A,), (B,), (C,)}


@pytest.mark.parametrize(
    ("time", "options", "message"),
    [
        ("time::VARCHAR", "1", 'time column "time" must hold dates, .* it is VARCHAR'),
        ("[time]", "1", 'time column "time" must hold dates'),
        ("time", "1, max_gap := INTERVAL 1 DAY", 'must be a number, since column "time"'),
        ("make_timestamp(time)", "1, max_gap := 5", "max_gap must be an interval"),
        ("time", "1, max_gap := -1", "max_gap must be .* not negative"),
        ("time", "20", "use min_count := 20"),
    ],
)
def test_bad_times_and_thresholds_are_explained(con, time, options, message):
    create_events(con, [[(1, "a"), (4, "b")]])
    con.execute(f"CREATE OR REPLACE TABLE events AS SELECT * REPLACE ({time} AS time) FROM events")
    refused(con, call(options), message)


def test_rows_without_a_sequence_or_a_finite_time_take_no_part(con):
    con.execute("""
        CREATE TABLE events AS
        FROM (VALUES (1, 1.0::DOUBLE, 'a'), (NULL, 2, 'b'), (1, NULL, 'b'), (1, 'nan', 'b'),
            (2, 'inf', 'b'), (3, 1, NULL)) t(sequence, time, item)""")
    assert rows(con, call("0.1")) == [([["a"]], 1, 0.5)]


def test_billions_of_patterns_are_refused(con):
    con.execute("""
        CREATE TABLE events AS
        SELECT *, hash(sequence * 1000 + time) % 4 AS item
        FROM range(200) a(sequence), range(500) b(time)""")
    refused(con, call("0.5"), "more than 50000000 sequential patterns; .*max_length")
    assert len(mined(con, "0.5, max_length := 3")) == 4 + 16 + 64


@pytest.mark.parametrize("options", ["1", "1, max_steps := 1"])
def test_endless_repeats_are_refused_within_the_memory_limit(con, options):
    con.execute("""
        SET memory_limit = '200MB';
        CREATE TABLE events AS SELECT 1 AS sequence, *, 7 AS item FROM range(100000) t(time)""")
    refused(con, call(options), "too long to follow within memory_limit.*set max_length")
    assert len(mined(con, f"{options}, max_length := 5")) == 5


def test_a_pattern_may_be_long(con):
    con.execute("CREATE TABLE events AS SELECT 1 AS sequence, *, 7 AS item FROM range(600) t(time)")
    for options in ["1", "1, max_steps := 1"]:
        assert rows(con, f"SELECT count(*), max(len(pattern)) {call(options)}") == [(600, 600)]


@pytest.mark.parametrize(("name", "least"), [("BIKE", 42), ("SIGN", 146)])
def test_equals_rusket(con, name, least):
    peer = pytest.importorskip("rusket._rusket")
    path = data_file(f"sequences/{name}.txt.gz")
    con.execute(f"""
        CREATE TABLE events AS
        SELECT basket AS sequence, row_number() OVER () AS time, item::INT AS item
        FROM dmsql.read_baskets('{path}', ' ') WHERE item::INT >= 0""")
    with gzip.open(path, "rt") as lines:
        sequences = [[int(word) for word in line.split() if word[0] != "-"] for line in lines]
    offsets = np.cumsum([0, *map(len, sequences)], dtype=np.uintp)
    items = np.concatenate(sequences).astype(np.uint32)
    counts, patterns = peer.prefixspan_mine_py(offsets, items, least, None)
    expected = dict(zip((tuple(zip(pattern)) for pattern in patterns), counts, strict=True))
    assert mined(con, f"min_count := {least}") == expected
