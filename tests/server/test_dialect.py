"""SQLAlchemy URLs that start with `dmsql:`."""

import pandas as pd
import polars as pl
import pytest
import sqlalchemy as sa

from tests.server.serving import make_shop

TOTAL = sa.text("SELECT sum(degree) FROM degrees")


@pytest.fixture
def url(tmp_path):
    return f"dmsql:///{make_shop(tmp_path / 'shop.duckdb')}"


@pytest.fixture
def engine(url):
    engine = sa.create_engine(url)
    yield engine
    engine.dispose()


def test_the_functions_outlive_the_connection_that_added_them(engine):
    first, second = engine.connect(), engine.connect()
    first.invalidate()
    assert second.scalar(TOTAL) == 4
    second.invalidate()
    with engine.connect() as third:
        assert third.scalar(TOTAL) == 4


def test_a_call_sees_its_own_transaction(engine):
    with engine.connect() as connection, engine.connect() as other:
        connection.execute(sa.text("INSERT INTO edges VALUES ('x', 'y')"))
        assert (connection.scalar(TOTAL), other.scalar(TOTAL)) == (6, 4)
        connection.rollback()
        assert connection.scalar(TOTAL) == 4


def test_a_read_only_database(url):
    engine = sa.create_engine(url, connect_args={"read_only": True}, poolclass=sa.NullPool)
    with engine.connect() as connection:
        assert connection.scalar(TOTAL) == 4
        with pytest.raises(sa.exc.DBAPIError, match="read-only"):
            connection.execute(sa.text("DELETE FROM edges"))


def test_reflection_types_a_mining_view_without_running_it(engine):
    found = sa.inspect(engine)
    assert sorted(found.get_view_names()) == ["degrees", "endless"]
    assert [(c["name"], c["type"].python_type) for c in found.get_columns("endless")] == [
        ("total", float)
    ]


def test_frames_go_in_and_out(engine):
    pd.DataFrame({"a": ["x"], "b": ["y"]}).to_sql("links", engine, index=False)
    sql = sa.text("FROM dmsql.toy_degree('links', 'a', 'b', max_rows := :most) ORDER BY node")
    sql, expected = sql.bindparams(most=5), {"node": ["x", "y"], "degree": [1, 1]}
    assert pd.read_sql(sql, engine).to_dict("list") == expected
    with engine.connect() as connection:
        assert pl.read_database(sql, connection).to_dict(as_series=False) == expected


def test_a_refusal_keeps_its_message(engine):
    with engine.connect() as connection, pytest.raises(sa.exc.DBAPIError, match="seconds must be"):
        connection.execute(sa.text("FROM dmsql.toy_wait('edges', seconds := -1)"))
