"""Values arrive intact, as text and in binary, in both directions."""

import math
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st
from psycopg import errors
from psycopg.types.json import Json

from tests.server.serving import one

ID = UUID("f81d4fae-7dec-11d0-a765-00a0c91e6bf6")
INDIA = timezone(timedelta(hours=5, minutes=30))
AWKWARD = ["", "NULL", None, 'a "b" \\ {c},', " ", "é\n"]
both_formats = pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])

RESULTS = [
    ("true", True),
    ("(-128)::TINYINT", -128),
    ("65535::USMALLINT", 65535),
    ("4294967295::UINTEGER", 2**32 - 1),
    ("(-9223372036854775808)::BIGINT", -(2**63)),
    (f"{2**64 - 1}::UBIGINT", 2**64 - 1),
    (f"'{-(2**127)}'::HUGEINT", -(2**127)),
    (f"'{2**128 - 1}'::UHUGEINT", 2**128 - 1),
    (f"'{-(7**200)}'::BIGNUM", -(7**200)),
    ("1234567890123456789012345678.0123456789", Decimal("1234567890123456789012345678.0123456789")),
    ("(-0.00005)::DECIMAL(5, 5)", Decimal("-0.00005")),
    ("0.00", Decimal("0.00")),
    ("1e300::DOUBLE", 1e300),
    ("'-inf'::DOUBLE", -math.inf),
    ("0.5::FLOAT", 0.5),
    ("'héllo 🦆'", "héllo 🦆"),
    ("'b'::ENUM('a', 'b')", "b"),
    ("'101'::BIT", "101"),
    (r"'\x00\xFFa'::BLOB", b"\x00\xffa"),
    ("DATE '0001-01-01'", date(1, 1, 1)),
    ("TIME '23:59:59.999999'", time(23, 59, 59, 999999)),
    ("TIMETZ '01:02:03+05:30'", time(1, 2, 3, tzinfo=INDIA)),
    ("TIMESTAMP '1969-12-31 23:59:59.5'", datetime(1969, 12, 31, 23, 59, 59, 500000)),
    ("TIMESTAMP_NS '2026-01-02 03:04:05.000006'", datetime(2026, 1, 2, 3, 4, 5, 6)),
    ("TIMESTAMPTZ '2026-01-02 03:04:05+05:30'", datetime(2026, 1, 2, 3, 4, 5, tzinfo=INDIA)),
    ("INTERVAL '-3 days 100 hours 0.5 seconds'", timedelta(-3, 0.5, hours=100)),
    ("INTERVAL '2 months -1 minute'", timedelta(60, minutes=-1)),
    (f"'{ID}'::UUID", ID),
    ("""'{"a": [1]}'::JSON""", {"a": [1]}),
    ("{'a': [1, NULL], 'b': {'c': 'x'}}", {"a": [1, None], "b": {"c": "x"}}),
    ("MAP {'k': 2}", {"k": 2}),
    ("[[1], [2, 3]]", [[1], [2, 3]]),
    ("[1, 2]::INTEGER[2]", [1, 2]),
    ("[]::INTEGER[]", []),
]


@both_formats
@pytest.mark.parametrize(("sql", "expected"), RESULTS)
def test_a_value_arrives_alone_and_in_a_list(client, sql, expected, binary):
    query = f"""SELECT v, CASE WHEN i < 2 THEN [v, NULL] END
        FROM (VALUES (0, NULL), (1, {sql}), (2, {sql})) t(i, v)"""
    found = client.execute(query, binary=binary).fetchall()
    assert found == [(None, [None, None]), (expected, [expected, None]), (expected, None)]
    # A column without NULLs takes another path.
    assert one(client, f"SELECT {sql}", binary=binary) == expected


@both_formats
@pytest.mark.parametrize(("count", "width"), [(100_000, 1), (2100, 3000), (3, 2_000_000)])
def test_narrow_and_wide_rows_arrive_in_order(client, binary, count, width):
    sql = "SELECT range, repeat((range %% 10)::VARCHAR, %s), [range] FROM range(%s)"
    found = client.execute(sql, [width, count], binary=binary).fetchall()
    assert found == [(row, str(row % 10) * width, [row]) for row in range(count)]


@both_formats
def test_every_type_can_be_sent(client, binary):
    # DuckDB's earliest moments lie outside PostgreSQL's binary formats; see the next test.
    columns = "COLUMNS(lambda name: NOT regexp_matches(name, '^(date|timestamp\\w*)$'))"
    sql = f"SELECT {columns if binary else '*'} FROM test_all_types()"
    result = client.execute(sql, binary=binary).pgresult
    assert result.ntuples == 3
    assert {result.get_value(2, column) for column in range(result.nfields)} == {None}


def test_a_date_that_the_binary_format_cannot_hold_is_an_error(client):
    with pytest.raises(errors.NumericValueOutOfRange, match="out of range"):
        client.execute("SELECT date FROM test_all_types()", binary=True)


def test_text_that_python_has_no_value_for(client):
    sql = """SELECT 'nan'::DOUBLE, 'infinity'::DATE, DATE '0044-03-15 (BC)',
        TIMESTAMP '0044-03-15 (BC) 12:00:00', INTERVAL '1 year 2 months', NULL"""
    result = client.execute(sql).pgresult
    assert [result.get_value(0, column) for column in range(6)] == [
        *(b"NaN", b"infinity", b"0044-03-15 BC", b"0044-03-15 12:00:00 BC", b"1 year 2 mons", None)
    ]


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
@pytest.mark.parametrize(
    "value",
    [
        *(True, -(2**63), 2**100, 7**200, 0.1, math.inf, "it's 🦆", b"\x00\\x'", ID),
        *(Decimal("1234567890123456789012345678.0123456789"), Decimal("1E+3"), date(2026, 1, 2)),
        *(time(1, 2, 3), time(1, 2, 3, tzinfo=INDIA), datetime(2026, 1, 2, 3, 4, 5, 6)),
        *(datetime(2026, 1, 2, tzinfo=INDIA), timedelta(-3, 5, 7), [1, None], [[1, 2], [3, 4]]),
        *([Decimal("1.5"), Decimal("100")], [datetime(2026, 1, 2, tzinfo=UTC)], [b"\x00"]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_parameter_comes_back(client, value, placeholder):
    client.execute("SET TIME ZONE 'America/New_York'")
    assert one(client, f"SELECT {placeholder}", [value]) == value


@both_formats
def test_text_in_an_array_is_quoted(client, binary):
    assert one(client, "SELECT %s::VARCHAR[]", [AWKWARD], binary=binary) == AWKWARD


def test_text_that_looks_like_an_array_or_bytes_stays_text(client):
    assert client.execute("SELECT %s, %s", ["{a}", r"\x41"]).fetchall() == [("{a}", r"\x41")]


@given(st.integers(0, 38), st.lists(st.integers(1 - 10**38, 10**38 - 1), min_size=1))
def test_binary_decimals_keep_their_digits(client, scale, numbers):
    values = [Decimal(f"{number}e-{scale}") for number in numbers]
    sql = f"SELECT unnest(%b::DECIMAL(38, {scale})[])"
    found = [value for (value,) in client.execute(sql, [values], binary=True)]
    assert [value.as_tuple() for value in found] == [value.as_tuple() for value in values]


@both_formats
def test_the_time_zone_is_the_sessions(client, binary):
    client.execute("SET TIME ZONE 'Asia/Kolkata'")
    moment = one(client, "SELECT TIMESTAMPTZ '2026-01-01 00:00+00'", binary=binary)
    assert moment.isoformat() == "2026-01-01T05:30:00+05:30"
    old = datetime(1800, 1, 1, tzinfo=UTC)  # when the offset had seconds
    assert one(client, "SELECT %s", [old], binary=binary) == old


@pytest.mark.parametrize(
    ("zone", "clock"), [("GMT-05:30", "17:30"), ("UTC+1", "11:00"), ("Etc/GMT+1", "11:00")]
)
def test_an_offset_zone_counts_west_as_in_postgresql(client, zone, clock):
    client.execute(f"SET TIME ZONE '{zone}'")
    assert one(client, "SELECT strftime(TIMESTAMPTZ '2026-01-01 12:00+00', '%H:%M')") == clock


def test_a_json_parameter_must_be_json(client):
    assert one(client, "SELECT %s", [Json({"a": 1})]) == {"a": 1}
    with pytest.raises(errors.InvalidTextRepresentation, match="not a valid json"):
        client.execute("SELECT %s", [Json("{", dumps=str)])


def test_a_decimal_column_has_its_precision(client):
    (column,) = client.execute("SELECT total FROM orders").description
    assert (column.type_display, column.precision, column.scale) == ("numeric(9,2)", 9, 2)
