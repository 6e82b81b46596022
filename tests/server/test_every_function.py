"""A driver that asks for types before it sends values can call each function with parameters."""

import psycopg
import pytest

from dmsql.engine.declaration import Sql
from dmsql.engine.sql import commas, identifier, literal
from dmsql.functions import load_functions
from dmsql.server import pg_types as pg
from tests.server.serving import connect, serve

NUMBERS = {bool: {pg.BOOL}, int: {pg.INT8, pg.FLOAT8}, float: {pg.FLOAT8}}
FUNCTIONS = [
    function
    for function in load_functions().values()
    if function.area.startswith("dmsql.") and not function.scalar and not function.example.setup
]


@pytest.fixture(scope="module")
def port():
    with serve(":memory:", write=True) as server:
        yield server.port


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.name)
def test_its_example_can_be_described(port, function):
    numbers, arguments = [], []
    for name, value in function.example.arguments.items():
        if type(value) in NUMBERS:
            numbers.append(value)
            value = Sql(f"${len(numbers)}")
        arguments.append(f"{identifier(name)} := {getattr(value, 'text', None) or literal(value)}")
    with connect(port) as client:
        for name, query in function.example.tables.items():
            client.execute(f"CREATE TEMP TABLE {identifier(name)} AS FROM ({query}) LIMIT 0")
        sql = f"FROM dmsql.{identifier(function.name)}({commas(arguments)})"
        described = describe(client, sql)
    assert described.nfields > 0
    for place, value in enumerate(numbers):
        assert pg.BY_OID[described.param_type(place)] in NUMBERS[type(value)]


def describe(client, sql):
    """psycopg's blocking calls hold the GIL, which a server in this process needs."""
    client.pgconn.send_prepare(b"", sql.encode())
    client.wait(psycopg.generators.execute(client.pgconn))
    client.pgconn.send_describe_prepared(b"")
    (result,) = client.wait(psycopg.generators.execute(client.pgconn))
    assert result.error_message == b""
    return result
