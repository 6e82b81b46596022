import pytest

from tests.server.serving import connect, make_shop, serve


@pytest.fixture(scope="package")
def reader(tmp_path_factory):
    """A server of the shop, with every default."""
    with serve(make_shop(tmp_path_factory.mktemp("reader") / "shop.duckdb")) as server:
        yield server


@pytest.fixture(scope="package")
def writer(tmp_path_factory):
    """A server of the shop that allows changes. Each test makes tables of its own."""
    path = make_shop(tmp_path_factory.mktemp("writer") / "shop.duckdb")
    with serve(path, write=True) as server:
        yield server


@pytest.fixture
def client(reader):
    with connect(reader.port) as connection:
        yield connection


@pytest.fixture
def editor(writer):
    """A client that may write, with an empty table `t`."""
    with connect(writer.port) as connection:
        connection.execute("CREATE OR REPLACE TABLE t (id INTEGER PRIMARY KEY, note VARCHAR)")
        yield connection
