"""Prints a row of times for each function. It reads memory from /proc, so it needs Linux."""

import contextlib
import tempfile
import time
from pathlib import Path

import click

from benchmarks.harness import duration
from benchmarks.sweep import calls, inputs, interfaces
from dmsql.functions import load_functions

SMALL = 1_000
HEADERS = {
    "python": ["1,000 rows", "Usual", "Ten times", "Growth", "Peak at ten times"],
    "partitions": ["Ten times, in groups"],
    "parquet": ["Usual, from Parquet"],
    "server": ["Server, 1,000 rows", "Server, usual"],
    "cli": ["Command, 1,000 rows", "Command, usual"],
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(calls.JOBS)), metavar="[FUNCTION]...")
@click.option("--only", multiple=True, type=click.Choice(list(HEADERS)), help="Default: all.")
@click.option("--cpu", is_flag=True, help="In Python, count CPU time; for a busy machine.")
@click.option("--keep", type=Path, help="A folder to keep the inputs in between runs.")
def main(names, only, cpu, keep):
    """Time these functions, or all of them."""
    ways = only or list(HEADERS)
    clock = time.process_time if cpu else time.perf_counter
    header = ["Function", "Usual rows", *(title for way in ways for title in HEADERS[way])]
    click.echo(_row(header) + "\n" + _row(["---"] * len(header)))
    with tempfile.TemporaryDirectory() as scratch:
        root = (keep or Path(scratch)).resolve()
        for name in names or calls.JOBS:
            cells = [f"`{name}`", f"{calls.JOBS[name].usual:,}"]
            try:
                for way in ways:
                    cells += _cells(way, name, root, clock)
            except Exception as error:  # one failure shouldn't lose the other rows
                cells.append(str(error).splitlines()[0])
            click.echo(_row(cells))


def _cells(way, name, root, clock):
    usual, query = calls.JOBS[name].usual, calls.sql(name)

    def at(size, measure, query=query, **options):
        with contextlib.chdir(inputs.prepared(root, size, name)):
            return measure(query, **options)

    def served(query):
        with interfaces.server(Path.cwd()) as measure:
            return measure(query)

    match way:
        case "python":
            runs = [at(size, interfaces.python, clock=clock) for size in (SMALL, usual, usual * 10)]
            times = [seconds for seconds, _ in runs]
            return [*map(duration, times), f"{times[2] / times[1]:.0f}x", f"{runs[2][1]:.0f} MB"]
        case "partitions":
            parameters = [parameter.name for parameter in load_functions()[name].parameters]
            if "partition_by" not in parameters or name in ("apply_rules", "predict"):
                return [""]
            grouped = calls.sql(name, partitioned=True)
            return [duration(at(usual * 10, interfaces.python, grouped, clock=clock)[0])]
        case "parquet":
            return [duration(at(usual, interfaces.python, parquet=True, clock=clock)[0])]
    measure = served if way == "server" else interfaces.command_line
    return [duration(at(size, measure)) for size in (SMALL, usual)]


def _row(cells):
    return "| " + " | ".join(cells) + " |"


if __name__ == "__main__":
    main()
