import csv
import gzip
import statistics
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import pairwise

import pytest

from tests.patterns.tables import create_events
from tests.support import assert_same, data_file, refused, rows


def call(function, options=""):
    return f"FROM dmsql.{function}('events', 'sequence', 'time', 'item'{options})"


def test_edges_and_variants(con):
    looping = [(0, "a"), (1, "b"), (3, "a"), (9, "b")]
    create_events(con, [looping, [(0, "a"), (1, ""), (2, "b")], [(5, "a"), (9, "b")], [(1, "c")]])
    assert rows(con, call("process_map")) == [
        ("a", "b", 4, 3.0, 3.25),
        (None, "a", 3, None, None),
        ("b", None, 3, None, None),
        (None, "c", 1, None, None),
        ("b", "a", 1, 2.0, 2.0),
        ("c", None, 1, None, None),
    ]
    assert rows(con, call("process_variants")) == [
        (["a", "b"], 2, 0.5, [1, 2]),
        (["a", "b", "a", "b"], 1, 0.25, [0]),
        (["c"], 1, 0.25, [3]),
    ]


def test_ties_go_by_order_by_and_then_by_activity(con):
    con.execute("""
        CREATE TABLE events AS
        FROM (VALUES (1, 0, 'b', 1), (1, 0, 'a', 2)) t(sequence, time, item, line)""")
    assert rows(con, call("process_variants"))[0][0] == ["a", "b"]
    assert rows(con, call("process_variants", ", order_by := 'line'"))[0][0] == ["b", "a"]


def test_a_duration_may_be_too_large_for_the_type_of_time(con):
    create_events(con, [[(-100, "a"), (100, "b")]])
    con.execute("ALTER TABLE events ALTER time TYPE TINYINT")
    assert ("a", "b", 1, 200.0, 200.0) in rows(con, call("process_map"))


@pytest.mark.parametrize("function", ["process_map", "process_variants"])
def test_text_times_and_clashing_groups_are_refused(con, function):
    con.execute("CREATE TABLE events AS SELECT 1 sequence, '1/2/2026' AS time, 'a' item, 1 count")
    refused(con, call(function), f'{function}: time column "time" must hold dates')
    refused(con, call(function, ", partition_by := 'count'"), "has a result column's name")


def test_a_real_log_equals_the_definition(con):
    path = data_file("sequences/receipt.csv.gz")
    con.execute(f"""
        SET TimeZone = 'Europe/Amsterdam';
        CREATE TABLE events AS
        SELECT "case:concept:name" AS sequence, "time:timestamp" AS time, "concept:name" AS item
        FROM '{path}'""")
    cases, variants, edges = defaultdict(list), defaultdict(list), defaultdict(list)
    with gzip.open(path, "rt") as lines:
        for line in csv.DictReader(lines):
            time = datetime.fromisoformat(line["time:timestamp"])
            cases[line["case:concept:name"]].append((time, line["concept:name"]))
    for case, events in sorted(cases.items()):
        variants[tuple(activity for _, activity in sorted(events))].append(case)
        for (start, first), (end, second) in pairwise(sorted(events)):
            edges[first, second].append((end - start) / timedelta(seconds=1))
    assert_same(
        rows(con, call("process_variants")),
        [(list(variant), len(ids), len(ids) / 1434, ids) for variant, ids in variants.items()],
    )
    seconds = "activity, next_activity, count, epoch(median_duration), epoch(mean_duration)"
    assert_same(
        rows(con, f"SELECT {seconds} {call('process_map')} WHERE mean_duration IS NOT NULL"),
        [
            (*edge, len(times), statistics.median(times), statistics.mean(times))
            for edge, times in edges.items()
        ],
        tolerance=1e-5,
    )
