"""PostgreSQL's types, and the one that each of DuckDB's types is sent as."""

import re
from functools import lru_cache
from typing import NamedTuple


class Type(NamedTuple):
    """A row of `pg_type`. The numbers are the same in every PostgreSQL."""

    name: str
    oid: int
    array_oid: int
    size: int
    category: str
    sql_name: str
    """What `format_type` calls it."""
    duckdb_type: str
    """What a parameter of this type becomes."""
    element: "Type | None" = None

    def array(self) -> "Type":
        """The type of an array of these."""
        names = f"{self.sql_name}[]", f"{self.duckdb_type}[]"
        return Type(f"_{self.name}", self.array_oid, 0, -1, "A", *names, self)


BOOL = Type("bool", 16, 1000, 1, "B", "boolean", "BOOLEAN")
BYTEA = Type("bytea", 17, 1001, -1, "U", "bytea", "BLOB")
INT8 = Type("int8", 20, 1016, 8, "N", "bigint", "BIGINT")
INT2 = Type("int2", 21, 1005, 2, "N", "smallint", "SMALLINT")
INT4 = Type("int4", 23, 1007, 4, "N", "integer", "INTEGER")
TEXT = Type("text", 25, 1009, -1, "S", "text", "VARCHAR")
JSON = Type("json", 114, 199, -1, "U", "json", "JSON")
FLOAT4 = Type("float4", 700, 1021, 4, "N", "real", "FLOAT")
FLOAT8 = Type("float8", 701, 1022, 8, "N", "double precision", "DOUBLE")
DATE = Type("date", 1082, 1182, 4, "D", "date", "DATE")
TIME = Type("time", 1083, 1183, 8, "D", "time without time zone", "TIME")
TIMESTAMP = Type("timestamp", 1114, 1115, 8, "D", "timestamp without time zone", "TIMESTAMP")
TIMESTAMPTZ = Type("timestamptz", 1184, 1185, 8, "D", "timestamp with time zone", "TIMESTAMPTZ")
INTERVAL = Type("interval", 1186, 1187, 16, "T", "interval", "INTERVAL")
TIMETZ = Type("timetz", 1266, 1270, 12, "D", "time with time zone", "TIMETZ")
NUMERIC = Type("numeric", 1700, 1231, -1, "N", "numeric", "DECIMAL")
UUID = Type("uuid", 2950, 2951, 16, "U", "uuid", "UUID")
OID = Type("oid", 26, 1028, 4, "N", "oid", "BIGINT")
# psqlODBC reads an index's columns only from this type. No other DuckDB type is written so.
INT2VECTOR = Type("int2vector", 22, 1006, -1, "A", "int2vector", "UNION(int2vector VARCHAR)")

_SENT_AS = {
    BOOL: ["BOOLEAN"],
    BYTEA: ["BLOB"],
    INT2: ["TINYINT", "UTINYINT", "SMALLINT"],
    INT4: ["USMALLINT", "INTEGER"],
    INT8: ["UINTEGER", "BIGINT"],
    NUMERIC: ["UBIGINT", "HUGEINT", "UHUGEINT", "BIGNUM", "DECIMAL"],
    FLOAT4: ["FLOAT"],
    FLOAT8: ["DOUBLE"],
    TEXT: ["VARCHAR"],
    JSON: ["JSON", "STRUCT", "TUPLE", "MAP", "UNION", "VARIANT"],
    DATE: ["DATE"],
    TIME: ["TIME", "TIME_NS"],
    TIMETZ: ["TIME WITH TIME ZONE"],
    TIMESTAMP: ["TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"],
    TIMESTAMPTZ: ["TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS"],
    INTERVAL: ["INTERVAL"],
    UUID: ["UUID"],
}
_ONLY_RECEIVED = [
    Type("char", 18, 1002, 1, "S", '"char"', "VARCHAR"),
    Type("name", 19, 1003, 64, "S", "name", "VARCHAR"),
    OID,
    Type("bpchar", 1042, 1014, -1, "S", "character", "VARCHAR"),
    Type("varchar", 1043, 1015, -1, "S", "character varying", "VARCHAR"),
    Type("jsonb", 3802, 3807, -1, "U", "jsonb", "JSON"),
]
_BY_DUCKDB_NAME = {name: kind for kind, names in _SENT_AS.items() for name in names}
_LIST = re.compile(r"(.*)\[\d*\]", re.DOTALL)
_DECIMAL = re.compile(r"DECIMAL\((\d+), ?(\d+)\)")

BY_OID = {
    kind.oid: kind for scalar in [*_SENT_AS, *_ONLY_RECEIVED] for kind in (scalar, scalar.array())
}


@lru_cache(maxsize=1024)
def sent_as(duckdb_type: str) -> Type:
    """The type for a column. PostgreSQL's arrays can't be ragged, so a list of lists is JSON."""
    if duckdb_type == INT2VECTOR.duckdb_type:
        return INT2VECTOR
    if match := _LIST.fullmatch(duckdb_type):
        element = sent_as(match[1])
        return JSON if element is JSON or element.element else element.array()
    return _BY_DUCKDB_NAME.get(duckdb_type.partition("(")[0], TEXT)


def digits_of(duckdb_type: str) -> tuple[int, int]:
    """The most digits in a number of fixed size, or a list's numbers, and those after the point."""
    match = _DECIMAL.match(duckdb_type)
    return (int(match[1]), int(match[2])) if match else (len(str(2**128)), 0)


def modifier_of(duckdb_type: str) -> int:
    """PostgreSQL's `typmod`, which holds a decimal's precision and scale."""
    match = _DECIMAL.match(duckdb_type)
    if not match or sent_as(duckdb_type) is JSON:
        return -1
    return (int(match[1]) << 16 | int(match[2])) + 4
