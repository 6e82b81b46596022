import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dmsql.functions.cubes._expressions import parse_filter, parse_measure
from dmsql.functions.cubes.aggregates import AGGREGATES
from dmsql.functions.cubes.measures import States
from dmsql_udfs.errors import InputError
from tests.cubes import naive
from tests.support import assert_same, refused, rows

ROLLING = [
    "count()",
    "SUM( units ) -- all of them",
    "n: sum(units) // 7",
    "min(DISTINCT units) lowest",
    'coalesce(sum("units") FILTER (gift), 0)::INT AS "a ""b"""',
    "CASE WHEN count(*) > 9 THEN avg(to_days(units)) END",
    "{'low': min(day), 'high': [max(day)]}",
    "list_transform([sum(units)], lambda x: x + 1)",
    "max(concat_ws(', ', region, '{0}', ') DISTINCT'))",
    "sum(date_diff('week', day, DATE '2025-01-01')) / nullif(sum(log(units + 1)), 0)",
]
HOLISTIC = [
    "min(units, 2)",
    "count(DISTINCT (state, city))",
    "sum(weight ORDER BY units)",
    "quantile_cont(units, [0.1, 0.9])",
    "percentile_cont(0.5) WITHIN GROUP (ORDER BY units)",
    "geomean(units + 1)",
    "units.sum()",
    "spread(units)",
    "sum(units) / entropy(1 + 1) IS NULL",
    "sum(units) / (SELECT sum(units) FROM facts)",
]


@pytest.mark.parametrize("text", ROLLING + HOLISTIC)
def test_a_measure_is_sorted_and_means_what_it_does_in_plain_sql(con, text):
    assert States([parse_measure(text)]).roll_up == (text in ROLLING)
    con.execute(naive.FACTS.format(seed=1, count=60))
    con.execute("CREATE MACRO spread(x) AS max(x) - min(x)")
    call = "SELECT #3 FROM dmsql.rollup('facts', ['region', 'gift'], ?) WHERE grouping_id = 3"
    assert_same(rows(con, call, [text]), rows(con, f"SELECT {text}\n FROM facts"))


def rolling_calls():
    """A call of each of DuckDB's own aggregates that roll up."""
    special = {"bool": "gift", "count_star": "", "count_if": "gift", "countif": "gift"}
    special |= dict.fromkeys(["corr", "covar", "regr"], "units, weight")
    for name, aggregate in AGGREGATES.items():
        if aggregate.start.startswith("{name}"):
            yield f"{name}({special.get(name, special.get(name.split('_')[0], 'units'))})"


def test_every_listed_aggregate_keeps_its_value_and_type(con):
    con.execute(naive.FACTS.format(seed=2, count=120))
    calls = list(rolling_calls())
    ours = con.sql(f"""
        SELECT * EXCLUDE (region, state, grouping_id)
        FROM dmsql.rollup('facts', ['region', 'state'], {calls}) WHERE grouping_id = 3""")
    plain = con.sql(f"SELECT {', '.join(calls)} FROM facts")
    assert (ours.columns, ours.types) == (calls, plain.types)
    assert_same(ours.fetchall(), plain.fetchall())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("units", "measure 'units' is not an aggregate"),
        ("upper(region)", "is not an aggregate"),
        ("sum(units) + units", "is not an aggregate"),
        ("42", "is not an aggregate"),
        ("sum(sum(units)) OVER ()", "has a window"),
        ("sum(units), count(*)", "must be one SQL expression"),
        ("sum(units),", "must be one SQL expression"),
        ("sum(units);", "must be one SQL expression"),
        ("sum(units) FROM facts", "must be one SQL expression"),
        ("sum(units); DROP TABLE facts", "must be one SQL expression"),
        ("sum(units", "must be one SQL expression"),
        ("sum(COLUMNS(*))", "must be one SQL expression"),
        ("-- nothing", "must be one SQL expression"),
        ("sum(missing)", '"missing" not found'),
        ("sum(region)", r"sum\(VARCHAR\)"),
    ],
)
def test_a_bad_measure_is_named(con, text, message):
    con.execute(naive.FACTS.format(seed=1, count=5))
    refused(con, f"FROM dmsql.cube('facts', 'region', '{text}')", message)


_TOKENS = """
    sum( count( min( median( avg( ( ) ) ) [ ] { } , ; * + . : :: x "x" 'a' ' " 1 ? $1 -- /* */
    AS DISTINCT FILTER WHERE OVER ORDER BY SELECT FROM UNION NULL lambda INT é"""


@settings(max_examples=400)
@given(
    st.sampled_from(["", "sum(x)", "count("]),
    st.lists(st.sampled_from(_TOKENS.split()), max_size=7).map(" ".join) | st.text(max_size=8),
)
def test_any_text_is_parsed_or_refused(start, rest):
    for parse in (parse_measure, parse_filter):
        with contextlib.suppress(InputError):
            assert parse(start + rest)
