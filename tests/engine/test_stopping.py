import threading
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import dmsql
from dmsql.engine import running
from tests.support import rows, run_python

TABLE = "CREATE TABLE t AS FROM range(500000)"
ENDLESS = "FROM dmsql.toy_wait('t', seconds := 3000)"
PRELUDE = f"""
        import os, signal, threading, time, dmsql, tests.engine.toys
        from dmsql.engine import running
        con = dmsql.connect()
        con.execute("{TABLE}")
        def wait_for_kernel():
            while not running._jobs:
                time.sleep(0.01)
"""


def wait_for_kernels(count):
    while len(running._jobs) < count:
        time.sleep(0.01)


def test_cancel_stops_one_connection_and_only_its_present_query(con):
    con.execute(TABLE)
    cursors = [con.cursor(), con.cursor()]
    cancels = [dmsql.canceller(cursor) for cursor in cursors]
    con.execute("SET threads = 4")
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(rows, cursor, ENDLESS) for cursor in cursors]
        wait_for_kernels(2)
        for cancel, call in zip(cancels, calls, strict=True):
            assert not call.done()
            cancel()
            with pytest.raises(duckdb.Error, match=r"(?i)interrupted"):
                call.result()
    cancels[0]()
    assert rows(cursors[0], "FROM dmsql.toy_wait('t')") == [(500000,)]


def test_ctrl_c_stops_a_kernel_and_leaves_the_connection_usable():
    script = f"""{PRELUDE}
        def press():
            wait_for_kernel()
            os.kill(os.getpid(), signal.SIGINT)
        for attempt in range(4):
            threading.Thread(target=press).start()
            try:
                con.execute("{ENDLESS}").fetchall()
            except (KeyboardInterrupt, Exception) as error:
                print("interrupt" in repr(error).lower())
        print(con.execute("FROM dmsql.toy_wait('t')").fetchall())"""
    assert run_python(script).split() == ["True"] * 4 + ["[(500000.0,)]"]


def test_exit_while_another_thread_is_in_a_kernel():
    script = f"""{PRELUDE}
        def call():
            try:
                con.cursor().execute("{ENDLESS}").fetchall()
            except Exception:
                pass
        threading.Thread(target=call, daemon=True).start()
        wait_for_kernel()
        print("leaving")"""
    assert run_python(script) == "leaving\n"


def test_queries_from_many_threads_get_their_own_answers(con):
    con.execute("CREATE TABLE e AS SELECT range AS a, range % 9 AS b FROM range(20000)")
    start = threading.Barrier(8)

    def ask(number):
        cursor = con.cursor()
        start.wait()
        query = f"""
            WITH mine AS (FROM e WHERE a < {1000 * (number + 1)})
            SELECT sum(degree) FROM dmsql.toy_degree('mine', 'a', 'b')"""
        return {rows(cursor, query)[0][0] for _ in range(10)}

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, range(8))) == [{2000 * (number + 1)} for number in range(8)]


def test_threads_that_kept_their_state_can_end_before_the_process_does():
    script = """
        import sys, dmsql
        from dmsql.engine import thread_state
        thread_state._MOST_THREADS = 6
        query = "SELECT sum(dmsql.distance(range, 0)) FROM t"
        for _ in range(8):
            with dmsql.connect(config={"threads": 4}) as con:
                con.execute("CREATE TABLE t AS FROM range(400000)")
                assert con.execute(query).fetchall() == [(sum(range(400000)),)]
        print(next(thread_state._claims) > 6, len(sys._current_exceptions()) <= 8)"""
    assert run_python(script).split() == ["True", "True"]
