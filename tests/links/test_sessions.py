import numpy as np
import pytest

from tests.links.graphs import load
from tests.support import refused, rows


def naive_sessions(events, gap):
    labels, session, step, last = [(None, None)] * len(events), 0, 0, None
    known = [index for index, event in enumerate(events) if None not in event]
    for index in sorted(known, key=events.__getitem__):
        visitor, time = events[index]
        if last is None or visitor != last[0] or time - last[1] > gap:
            session, step = session + 1, 0
        step, last = step + 1, events[index]
        labels[index] = session, step
    return labels


def call(options=""):
    return f"SELECT session, step FROM dmsql.sessions('clicks', 'who', 'at'{options})"


@pytest.mark.parametrize(
    ("time", "options"),
    [
        ("TIMESTAMP '2026-03-29' + INTERVAL (n) MINUTE", ""),
        ("(TIMESTAMP '2026-03-29' + INTERVAL (n) SECOND)::TIMESTAMP_NS", ", '30 seconds'"),
        ("to_timestamp(n * 3600)", ", INTERVAL 30 HOUR"),
        ("DATE '2026-01-01' + n::INT", ", INTERVAL 30 DAY"),
        ("n::UINTEGER", ", 30"),
        ("n * 0.01", ", 0.3"),
        ("n::DOUBLE", ", '30'"),
    ],
)
def test_equals_the_naive_twin(con, time, options):
    rng = np.random.default_rng(0)
    events = [
        (int(who) or None, int(n) * 10 or None) for who, n in rng.integers([8, 90], size=(300, 2))
    ]
    load(con, "events", events, "who n")
    con.execute(f'CREATE TABLE clicks AS SELECT who, {time} AS "at" FROM events')
    assert rows(con, call(options)) == naive_sessions(events, 30)


@pytest.mark.parametrize(("kind", "options"), [("DOUBLE", ", 1"), ("TIMESTAMP", "")])
def test_infinite_times_take_no_part(con, kind, options):
    con.execute(f"""CREATE TABLE clicks AS SELECT 1 who, 'infinity'::{kind} "at" """)
    assert rows(con, call(options)) == [(None, None)]


def test_a_visitor_may_be_several_columns(con):
    load(con, "clicks", [("a", 1, 0), ("a", 2, 1), ("a", 1, 2)], "ip agent n")
    query = "SELECT session, step FROM dmsql.sessions('clicks', ['ip', 'agent'], 'n', 5)"
    assert rows(con, query) == [(1, 1), (2, 1), (1, 2)]


@pytest.mark.parametrize(
    ("time", "options", "message"),
    [
        ("5", "", "time must be a date or timestamp, or gap a number.*INTEGER"),
        ("'noon'", "", "time must be a date or timestamp.*VARCHAR"),
        ("now()::TIMESTAMP", ", 30", "gap must be an interval.*TIMESTAMP; got 30"),
        ("'noon'", ", 30", "VARCHAR"),
        ("now()", ", 'soon'", "gap must be an interval .*got soon"),
        ("now()", ", INTERVAL (-1) HOUR", "gap must be an interval that isn't negative"),
        ("5", ", -1", "gap must be .*got -1"),
    ],
)
def test_refusals(con, time, options, message):
    con.execute(f'CREATE TABLE clicks AS SELECT 1 AS who, {time} AS "at"')
    refused(con, call(options), f"dmsql.sessions: .*{message}")
