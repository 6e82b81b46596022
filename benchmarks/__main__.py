"""Runs the benchmarks and prints each ratio beside its target."""

import importlib
import os
import pkgutil
from pathlib import Path

import click

from benchmarks import areas
from benchmarks.harness import BENCHMARKS, Skip, duration, measure

PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"
HEADER = "| Benchmark | Job | Input | Peer | dmsql | Peer's time | Ratio | Target |"


@click.command()
@click.argument("prefixes", nargs=-1)
@click.option("--list", "only_list", is_flag=True, help="Name the benchmarks, and run none.")
@click.option("--record", is_flag=True, help="Write the figures into docs/benchmarks.md.")
def main(prefixes, only_list, record):
    """Run the benchmarks whose names start with one of PREFIXES, or all of them."""
    # These pin numpy's BLAS to an older kernel, which would slow the peers.
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    import dmsql

    for module in pkgutil.iter_modules(areas.__path__, f"{areas.__name__}."):
        importlib.import_module(module.name)
    chosen = [each for name, each in BENCHMARKS.items() if name.startswith(prefixes or "")]
    if not chosen:
        raise click.UsageError("no benchmark has such a name; --list names them")
    for each in chosen:
        if only_list:
            click.echo(f"{each.name}: {each.job}, {each.input}")
            continue
        try:
            with dmsql.connect() as con:
                row = _row(each, measure(each.prepare(con)))
        except (Skip, ModuleNotFoundError) as reason:
            click.echo(f"{each.name}: skipped, {reason}")
            continue
        click.echo(row)
        if record:
            _record(row)


def _row(each, timing):
    target = f"{each.target:g}x" + (", missed" if timing.ratio < each.target else "")
    times = [duration(timing.ours), duration(timing.peer), f"{timing.ratio:.1f}x"]
    return "| " + " | ".join([each.name, each.job, each.input, each.peer, *times, target]) + " |"


def _record(row):
    before, _, rest = PAGE.read_text().partition(HEADER + "\n")
    table, gap, after = rest.partition("\n\n")
    rule, *old = table.strip().splitlines()
    rows = {line.split(" | ")[0].removeprefix("| "): line for line in [*old, row]}
    lines = [HEADER, rule, *(rows[name] for name in BENCHMARKS if name in rows)]
    PAGE.write_text(before + "\n".join(lines) + (gap + after if gap else "\n"))


if __name__ == "__main__":
    main()
