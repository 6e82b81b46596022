"""Cancel, time limits, dropped clients and shutdown stop a running kernel."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg import errors

from tests.server.serving import a_kernel_runs, connect, make_shop, one, serve, wait_until


def test_cancel_stops_a_kernel_that_blocks_no_one(reader, client):
    with ThreadPoolExecutor(1) as pool, connect(reader.port) as other:
        slow = pool.submit(client.execute, "FROM endless")
        wait_until(a_kernel_runs)
        other.cancel_safe()
        assert one(other, "SELECT sum(degree) FROM degrees") == 4
        assert not slow.done()
        client.cancel_safe()
        with pytest.raises(errors.QueryCanceled, match="user request"):
            slow.result()
    assert not a_kernel_runs()
    assert one(client, "SELECT sum(degree) FROM degrees") == 4


def test_a_dropped_client_stops_its_kernel(client):
    client.pgconn.send_query(b"FROM endless")
    wait_until(a_kernel_runs)
    client.close()
    wait_until(lambda: not a_kernel_runs())


def test_a_client_can_shorten_the_time_limit(client):
    client.execute("SET statement_timeout = '100ms'")
    with pytest.raises(errors.QueryCanceled, match=r"statement timeout \(0.1 s\)"):
        client.execute(f"SELECT sum(hash(range)) FROM range({10**15})")


def test_a_client_cannot_lengthen_the_time_limit(tmp_path):
    path = make_shop(tmp_path / "shop.duckdb")
    with serve(path, query_timeout=0.5) as server, connect(server.port) as client:
        client.execute("SET statement_timeout = '1h'")
        with pytest.raises(errors.QueryCanceled, match=r"statement timeout \(0.5 s\)"):
            client.execute("FROM endless")
    assert not a_kernel_runs()


def test_shutdown_stops_kernels_and_stalled_results(tmp_path):
    with serve(make_shop(tmp_path / "shop.duckdb")) as server:
        mining, stalled = connect(server.port), connect(server.port)
        stalled.pgconn.send_query(f"FROM range({10**15})".encode())
        mining.pgconn.send_query(b"FROM endless")
        wait_until(a_kernel_runs)
    assert not a_kernel_runs()
    with pytest.raises(psycopg.OperationalError, match="closed the connection"):
        mining.pgconn.consume_input()
    mining.close()
    stalled.close()
