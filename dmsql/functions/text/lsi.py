"""`lsi`: documents as vectors."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import annotate
from dmsql.functions.text.querying import COMPONENTS
from dmsql.functions.text.reading import ARTICLES, LANGUAGE, STOP_WORDS, TEXT, analyser_of, document

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_VECTOR = Result(vector="DOUBLE[]")


@table_function(
    parameters=[
        p.SOURCE,
        TEXT._replace(of=("source", "fit_on")),
        COMPONENTS,
        LANGUAGE,
        STOP_WORDS,
        p.FIT_ON,
        p.PREFIX,
    ],
    output=[Output("vector", "DOUBLE[]", "The document in the latent space, with length 1.")],
    example=Example(ARTICLES, {"source": "articles", "text": "body", "components": 2}),
    citation="S. Deerwester, S. Dumais, G. Furnas, T. Landauer and R. Harshman, Indexing by "
    "latent semantic analysis, JASIS 41(6), 1990.",
    keeps_rows=True,
)
def lsi(call: Call, source: Table, text: tuple[Column, ...], components: int) -> str:
    """Turn each document into a short vector, so that documents on one topic lie close.

    The vectors come from a truncated SVD of the TF-IDF matrix, an approximation by design. They
    are shorter than `components` if the matrix has a lower rank. A document with no word that the
    space knows gets NULL.
    """

    def kernel(rows: "Rows") -> "Answer":
        from dmsql_udfs.runtime.arrow import to_arrow
        from dmsql_udfs.text.lsi import fit_space

        analyser = analyser_of(call)
        space = fit_space(rows.fit.column("text"), analyser, components, rows.job)
        tokens = analyser.analyse(rows.column("text"), rows.job, singles=True)
        vectors = space.vectors(tokens, rows.job)
        return rows.added(vector=to_arrow(vectors, (vectors != 0).sum(axis=1) > 0))

    return annotate(call, Input(source, {"text": document(call, text)}), kernel, _VECTOR)
