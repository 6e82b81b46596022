"""`dmsql plot`."""

import inspect
import io
from pathlib import Path
from typing import Any

import click

from dmsql.cli.session import database_option, opened, plain_errors, read_only_option

_FILE_TYPES = (".png", ".svg", ".pdf")


@click.command()
@click.argument("kind")
@click.argument("sql")
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), metavar="FILE"
)
@database_option
@read_only_option
@click.option("-x", "--x", help="The column across.")
@click.option("-y", "--y", help="The column up.")
@click.option("-c", "--column", "columns", multiple=True, help="A column to draw; repeat it.")
@click.option("--color", help="The column that colours the rows; '' for none.")
@click.option("--label", help="The column that names the rows.")
@click.option("--by", help="For boxplot, the column that divides the rows.")
@click.option("--bins", type=int, help="For histogram, the number of bars.")
@click.option("--geometry", help="For map, the column of shapes.")
@click.option("--title")
def plot(kind: str, sql: str, output: Path, database: str, read_only: bool, **options: Any) -> None:
    """Draw a query's rows into a PNG, SVG or PDF file.

    KIND is scatter, scatter_matrix, parallel, spider, faces, sticks, pixels, histogram, boxplot,
    rules, decomposition, dendrogram, process_map, ptree or map.

    \b
    dmsql plot scatter "FROM dmsql.dbscan('points.csv', ['x', 'y'], 0.5)" -o clusters.png
    """
    with plain_errors():
        import dmsql.plot as kinds
    if kind not in kinds.__all__:
        raise click.UsageError(f"KIND must be one of {', '.join(kinds.__all__)}; got {kind}")
    if output.suffix.lower() not in _FILE_TYPES:
        raise click.UsageError(f"{output} must end in one of {', '.join(_FILE_TYPES)}")
    draw = getattr(kinds, kind)
    given = {name: value for name, value in options.items() if value not in (None, ())}
    if unused := set(given) - set(inspect.signature(draw).parameters):
        raise click.UsageError(
            f"{kind} has no use for --{min(unused).replace('columns', 'column')}"
        )
    with opened(database, read_only) as session:
        rows = session.stoppable(lambda: session.connection.sql(sql).to_arrow_table())
        # Drawn in memory first, so that a failure leaves an older picture whole.
        content = io.BytesIO()
        draw(rows, **given).savefig(content, format=output.suffix[1:].lower())
        output.write_bytes(content.getvalue())
