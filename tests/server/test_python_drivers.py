"""asyncpg, psycopg2, and SQLAlchemy's reflection through each driver."""

import asyncio
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import asyncpg
import psycopg2
import pytest
import sqlalchemy as sa

from dmsql.engine import running
from tests.server.serving import PASSWORD, login


def with_asyncpg(server, work):
    async def run():
        async with asyncpg.create_pool(**login(server.port), min_size=1, max_size=1) as pool:  # noqa: SIM117
            async with pool.acquire() as connection:
                return await work(connection)

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("sql", "arguments", "expected"),
    [
        ("SELECT name FROM customers WHERE id = $1 AND joined < $2", [1, date(2021, 1, 1)], "a"),
        ("SELECT name FROM customers WHERE id = ANY($1) LIMIT $2", [[2, 3], 5], "b"),
        ("SELECT total * $1 FROM orders WHERE id = $2", [2, 10], Decimal(25)),
        ("SELECT joined + $1 FROM customers", [1], date(2020, 1, 2)),
        (
            "SELECT tags FROM orders WHERE placed > $1",
            [datetime(2026, 1, 1, tzinfo=UTC)],
            ["x", "y z"],
        ),
        ("SELECT $1", ["text"], "text"),
        ("SELECT $1::INTEGER + 1", [None], None),
        ("SELECT $1::INTEGER[]", [[1, None]], [1, None]),
        ("SELECT [1.5, NULL]", [], [Decimal("1.5"), None]),
        ("SELECT 'infinity'::DATE", [], date.max),
        ("SELECT details FROM orders", [], '{"gift":true}'),
        ("SELECT count(*) FROM range($1)", [3], 3),
        ("FROM dmsql.toy_wait('edges', seconds := $1)", [0.01], 2),
        ("SELECT dmsql.toy_length([3, 4], p := $1)", [1], 7),
        ("SELECT count(*) FROM dmsql.toy_degree('edges', 'src', 'dst', max_rows := $1)", [9], 3),
    ],
)
def test_asyncpg_is_told_the_types(reader, sql, arguments, expected):
    assert with_asyncpg(reader, lambda c: c.fetchval(sql, *arguments)) == expected


def test_asyncpg_writes(writer, editor):
    async def work(connection):
        statement = await connection.prepare(
            "INSERT INTO t AS n VALUES ($1, $2) RETURNING id, note"
        )
        assert await connection.fetchval("SELECT count(*) FROM t") == 0
        async with connection.transaction():
            assert tuple(await statement.fetchrow(1, None)) == (1, None)
            await connection.executemany("INSERT INTO t VALUES ($1, $2)", [(2, "b"), (3, "c")])
        await connection.execute("UPDATE t SET id = id + $1 WHERE note = $2", 10, "c")

    with_asyncpg(writer, work)
    assert editor.execute("FROM t ORDER BY id").fetchall() == [(1, None), (2, "b"), (13, "c")]


def test_asyncpg_interleaves_two_portals(reader):
    async def work(connection):
        async with connection.transaction():
            first = await connection.cursor("FROM range(30000)")
            second = await connection.cursor("SELECT -range FROM range(30000)")
            return [await cursor.fetch(10_000) for _ in range(3) for cursor in (first, second)]

    pieces = with_asyncpg(reader, work)
    assert [row[0] for piece in pieces[::2] for row in piece] == list(range(30_000))
    assert [-row[0] for piece in pieces[1::2] for row in piece] == list(range(30_000))


def test_asyncpg_never_reads_a_changed_column_as_the_old_type(writer, editor):
    async def work(connection):
        statement = await connection.prepare("SELECT note FROM t")
        editor.execute("ALTER TABLE t ALTER note TYPE INTEGER; INSERT INTO t VALUES (1, 2)")
        await statement.fetch()

    with pytest.raises(asyncpg.PostgresError, match="must not change result type"):
        with_asyncpg(writer, work)


def test_preparing_does_not_freeze_what_a_statement_will_see(writer, editor):
    async def work(connection):
        statement = await connection.prepare("SELECT count(*) FROM t")
        editor.execute("INSERT INTO t (id) VALUES (1)")
        return await statement.fetchval()

    assert with_asyncpg(writer, work) == 1


def test_psycopg2_puts_values_into_the_sql(reader):
    values = (b"\x01\x02'", "it's a \\", date(2026, 1, 2), Decimal("-1.50"), [1, 2], None)
    with closing(psycopg2.connect(**login(reader.port))) as connection:
        cursor = connection.cursor()
        cursor.execute("SELECT %s, %s, %s, %s, %s, %s", values)
        blob, *rest = cursor.fetchone()
    assert (bytes(blob), *rest) == values


@pytest.mark.filterwarnings("error::sqlalchemy.exc.SAWarning")
@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_sqlalchemy_reflects_without_running_a_kernel(reader, driver, monkeypatch):
    monkeypatch.delattr(running, "tracked")
    url = sa.URL.create(f"postgresql+{driver}", "dmsql", PASSWORD, "127.0.0.1", reader.port, "shop")
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.connect() as connection:
        found = sa.inspect(connection)
        assert found.default_schema_name == "main"
        assert found.get_schema_names() == ["archive", "information_schema", "main"]
        assert sorted(found.get_table_names()) == ["customers", "edges", "orders"]
        assert found.get_table_names("archive") == ["Old Orders"]
        assert sorted(found.get_view_names()) == ["degrees", "endless"]
        assert found.get_view_definition("endless").startswith("SELECT * FROM dmsql.toy_wait(")
        tables = sa.MetaData()
        tables.reflect(connection, views=True)
    types = {
        name: [column.type.compile(engine.dialect) for column in table.columns]
        for name, table in tables.tables.items()
    }
    assert types["degrees"] == ["TEXT", "BIGINT"]
    assert types["orders"] == [
        *("BIGINT", "INTEGER", "NUMERIC(9, 2)", "TEXT[]", "TIMESTAMP WITH TIME ZONE", "JSON")
    ]
    orders, customers = tables.tables["orders"], tables.tables["customers"]
    assert list(orders.primary_key) == [orders.c.id]
    assert orders.c.customer.references(customers.c.id)
    assert [(i.name, i.columns.keys()) for i in orders.indexes] == [
        ("orders_by_total", ["total", "placed"])
    ]
    assert (orders.comment, orders.c.total.comment) == ("One row a sale", "In euros")
    assert [column.nullable for column in customers.columns] == [False, False, True]


def test_the_standard_views_show_postgresql_types(client):
    sql = "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = %s"
    assert client.execute(sql, ["degrees"]).fetchall() == [("node", "text"), ("degree", "bigint")]
    sql = "SELECT DISTINCT table_schema FROM information_schema.tables ORDER BY 1"
    assert client.execute(sql).fetchall() == [("archive",), ("main",)]
