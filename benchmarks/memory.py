"""Prints each kernel's peak memory beside the columns that it reads and the result that it gives.

The peak is that of numpy, numba and Python, plus that of Arrow's pool. It leaves out what DuckDB,
and libraries such as GEOS, allocate themselves. Functions that stream or are plain SQL get no row.
"""

import contextlib
import tempfile
import tracemalloc
from pathlib import Path
from unittest import mock

import click
import pyarrow as pa

import dmsql
from benchmarks.sweep import calls, inputs
from dmsql.engine import execution, held

TARGET = 4
LEAST_BYTES = 2**20
"""A kernel that reads less than this is all overhead."""


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(calls.JOBS)), metavar="[FUNCTION]...")
@click.option("--keep", type=Path, help="A folder to keep the inputs in between runs.")
def main(names, keep):
    """Measure these functions, or all of them, at ten times their usual size."""
    click.echo("| Function | Columns | Result | Peak | Less the result, over the columns |")
    click.echo("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or calls.JOBS:
            folder = inputs.prepared(
                (keep or Path(scratch)).resolve(), calls.JOBS[name].usual * 10, name
            )
            with contextlib.chdir(folder), dmsql.connect(inputs.DATABASE, read_only=True) as con:
                read, result, peak = max(_kernels(con, calls.sql(name)), default=(0, 0, 0))
            if read >= LEAST_BYTES:
                sizes = " | ".join(f"{size / 2**20:.0f} MB" for size in (read, result, peak))
                ratio = max(peak - result, 0) / read
                click.echo(f"| `{name}` | {sizes} | {ratio:.1f}x{', missed' * (ratio >= TARGET)} |")


def _kernels(con, query):
    """The bytes that each kernel of the query read, returned and at most allocated."""
    found, batches = [], []
    run, claim, pool = execution.run_collected, held.claimed, pa.default_memory_pool()

    def claimed(*arguments):
        batches.append(claim(*arguments))
        return batches[-1]

    def measured(*arguments):
        batches.clear()
        POOLS.append(pa.proxy_memory_pool(pool))
        pa.set_memory_pool(POOLS[-1])
        tracemalloc.start()
        try:
            result = run(*arguments)
            peak = tracemalloc.get_traced_memory()[1] + POOLS[-1].max_memory()
        finally:
            tracemalloc.stop()
            pa.set_memory_pool(pool)
        read = sum(column.nbytes for column in [arguments[-1], *batches])
        found.append((read, result.nbytes, peak))
        return result

    con.execute("SET threads = 2")
    con.sql(query).to_arrow_table()
    with (
        mock.patch.object(execution, "run_collected", measured),
        mock.patch.object(held, "claimed", claimed),
    ):
        con.sql(query).to_arrow_table()
    return found


POOLS = []
"""A pool must outlive every buffer that came from it."""

if __name__ == "__main__":
    main()
