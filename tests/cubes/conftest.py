import pytest

from tests.support import data_file


@pytest.fixture
def superstore(con):
    path = data_file("olap/superstore.csv.gz")
    con.execute("CREATE TABLE facts AS FROM read_csv(?, normalize_names := true)", [path])
    return con
