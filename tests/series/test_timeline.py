"""The shared step: order, step and gaps. Forecast times show which step was found."""

import pytest

from tests.series.tables import load
from tests.support import refused, rows

AVERAGE = "SELECT moving_average FROM dmsql.moving_average('s', 't', 'v', 2, centered := false{})"


def make(con, time, count=8, where="true", value="i"):
    con.execute(f"""
        CREATE OR REPLACE TABLE s AS
        SELECT {time} AS t, {value} AS v FROM range({count}) r(i) WHERE {where} ORDER BY hash(i)""")


def averages(con, options=""):
    return [mean for (mean,) in rows(con, AVERAGE.format(options) + " ORDER BY t")]


@pytest.mark.parametrize(
    "time",
    [
        "i::TINYINT",
        "(5 * i)::UBIGINT",
        "i::HUGEINT - 3",
        "1700000000000000000 + i",
        "i * 0.25",
        "i / 10",
        "(DATE '2024-02-25' + i::INTEGER)",
        "(DATE '2024-02-25' + 7 * i::INTEGER)",
        "(DATE '2024-03-01' + 28 * i::INTEGER)",
        "(DATE '2024-03-01' + 30 * i::INTEGER)",
        "(DATE '1949-01-01' + to_months(i))::DATE",
        "(DATE '2023-01-30' + to_months(i))::DATE",
        "last_day(DATE '2023-07-01' + to_months(i))",
        "last_day(DATE '2022-09-01' + to_months(3 * i))",
        "(DATE '2017-01-01' + to_years(i))::DATE",
        "TIMESTAMP '2023-06-15 09:30' + to_months(i)",
        "TIMESTAMP '2024-01-01' + to_milliseconds(250 * i)",
        "(TIMESTAMP '2024-01-01' + to_minutes(i))::TIMESTAMP_S",
        "(TIMESTAMP '2024-01-01' + to_seconds(i))::TIMESTAMP_NS",
        "TIMESTAMPTZ '2024-03-27 00:00' + to_days(i)",
        "TIMESTAMPTZ '2024-03-22 00:00' + to_days(i)",
        "TIMESTAMPTZ '2024-10-26 23:00' + to_hours(i)",
        "TIMESTAMPTZ '2024-10-26 18:00' + to_hours(i)",
        "TIMESTAMPTZ '2024-01-01 00:00' + to_months(i)",
        "(TIMESTAMP '2024-03-30' + to_hours(6 * i))::TIMESTAMPTZ",
        "TIMESTAMPTZ '2024-03-27 00:00+00' + to_hours(24 * i)",
    ],
)
def test_the_step_carries_on_in_the_type_of_the_time(con, time):
    con.execute("SET TimeZone = 'Europe/Berlin'")
    make(con, time)
    found = "SELECT time::VARCHAR, typeof(time) FROM dmsql.forecast('s', 't', 'v', 4)"
    wanted = f"SELECT ({time})::VARCHAR, typeof({time}) FROM range(8, 12) r(i)"
    assert rows(con, found) == rows(con, wanted)


@pytest.mark.parametrize(
    "time",
    [
        "i / 360",
        "(i / 10)::FLOAT",
        "round(1949 + i / 12, 3)",
        "TIMESTAMP '2024-01-01' + to_milliseconds(1000 * i + hash(i) % 30)",
        "last_day(DATE '2023-07-01' + to_months(i)) - (i % 3)::INTEGER",
        "(TIMESTAMP '2024-03-20' + to_days(i)) AT TIME ZONE 'Europe/Berlin'",
    ],
)
def test_rounding_and_jitter_keep_the_step(con, time):
    con.execute("SET TimeZone = 'UTC'")
    make(con, time, 30, "i <> 20")
    refused(con, AVERAGE.format(""), "lacks")
    assert averages(con, ", fill := 'interpolate'")[1:] == [
        i - 0.5 for i in range(1, 30) if i != 20
    ]


def test_a_missing_step_is_named_or_filled(con):
    make(con, "(DATE '2024-01-31' + to_months(i))::DATE", 5, "i <> 2", "10 * i")
    refused(con, AVERAGE.format(""), '"t" goes in steps of 1 month but lacks 2024-03-31; pass fill')
    assert averages(con, ", fill := 'zero'") == [None, 5, 15, 35]
    assert averages(con, ", fill := 'interpolate'") == [None, 5, 25, 35]
    assert averages(con, ", fill := 'skip'") == [None, 5, 20, 35]


def test_a_null_value_is_a_gap_except_at_the_ends(con):
    make(con, "i", 7, value="[NULL, 2, NULL, 6, 'nan'::DOUBLE, 10, NULL][i + 1]")
    refused(con, AVERAGE.format(""), '"v" has no finite value at 2')
    assert averages(con, ", fill := 'interpolate'") == [None, None, 3, 5, 7, 9, None]
    assert averages(con, ", fill := 'skip'") == [None, None, None, 4, None, 8, None]


def test_a_row_with_no_time_takes_no_part(con):
    make(con, "[DATE '2024-01-01', '2024-01-02', 'infinity', NULL][i + 1]", 4)
    assert averages(con) == [None, 0.5, None, None]


def test_errors_name_the_series(con):
    load(con, [1, 2, 3], [1, 2, 3, 4], name="whole")
    con.execute("CREATE TABLE s AS FROM whole WHERE (id, t) <> (1, 2)")
    refused(con, AVERAGE.format(""), "holds 0 twice; aggregate .* partition_by")
    refused(con, AVERAGE.format(", partition_by := 'id'"), r"lacks 2.*in group \{'id': 1\}")
    refused(con, "FROM dmsql.series_knn('s', 'id', 't', 'v', [1])", "lacks 2.*in series 1")


def test_a_given_step(con):
    make(con, "DATE '2024-01-01' + 2 * i::INTEGER", 3, value="2")
    assert averages(con, ", step := INTERVAL 1 DAY, fill := 'zero'") == [None, 1, 1]
    assert averages(con, ", step := '48 hours'") == [None, 2, 2]
    refused(con, AVERAGE.format(", step := INTERVAL 3 DAY"), "2024-01-03 .* fit a step of 3 days")
    refused(con, AVERAGE.format(", step := 2"), "step must be an INTERVAL")
    refused(con, AVERAGE.format(", step := INTERVAL 1 HOUR"), "step is too small")
    for step in ["0", "INTERVAL '-1 day'", "INTERVAL '1 month 1 day'", "''"]:
        refused(con, AVERAGE.format(f", step := {step}"), "step must be a positive number")
    make(con, "i / 2", 3, value="2")
    assert averages(con, ", step := 0.25, fill := 'zero'") == [None, 1, 1]


def test_sparse_series_are_not_filled_on_a_guess(con):
    con.execute(
        "CREATE TABLE s AS SELECT unnest([1, 1, 1, 2, 2]) id, unnest([0, 2, 5, 0, 7]) t, 2 AS v"
    )
    options = ", fill := 'zero', partition_by := 'id'"
    refused(con, AVERAGE.format(options), "fill needs step, .* steps of 1 .* steps of 7")
    assert averages(con, options + ", step := 1") == [None, None, 1, 1, 1]


def test_what_cannot_be_a_series_is_refused(con):
    make(con, "'2024-0' || (i + 1)")
    refused(con, AVERAGE.format(""), "must hold dates, timestamps or numbers, .* '2024-0.*strptime")
    make(con, "i", value="i * 1e200")
    refused(con, AVERAGE.format(""), "beyond 1e\\+100")
    make(con, "[0, 1, 1000000000000000][i + 1]", 3)
    refused(con, AVERAGE.format(", fill := 'zero'"), "filling every step needs .* longer than 1")
    make(con, "(i - 1) * 9000000000000000000", 3)
    refused(con, AVERAGE.format(""), "too far apart")


def test_a_match_may_start_on_a_filled_step(con):
    make(con, "DATE '2024-01-01' + i::INTEGER", where="i NOT IN (3, 5)", value="9")
    found = """SELECT start_time::VARCHAR, end_time::VARCHAR
        FROM dmsql.subsequence_search('s', 't', 'v', [0, 1, 0], k := 1, fill := 'zero')"""
    assert rows(con, found) == [("2024-01-04", "2024-01-06")]
