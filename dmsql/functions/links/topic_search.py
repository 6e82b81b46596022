"""`topic_search`: the hubs and authorities on a topic."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer, fetch
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.functions.links import arguments as a
from dmsql.functions.text.querying import EVERY_MATCH, QUERY
from dmsql.functions.text.reading import ARTICLES, LANGUAGE, STOP_WORDS, TEXT, analyser_of, document
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

_SCORES = Result(node="BIGINT", hub="DOUBLE", authority="DOUBLE", relevance="DOUBLE")
_LEAST_WEIGHT = 0.01
"""An authority often lacks the query's words, and must still lend its hubs some credit."""


@table_function(
    parameters=[
        p.table("pages", "The pages' text."),
        p.column("id", "Names a page, as `src` and `dst` do.", of=["pages"], key=True),
        TEXT._replace(of=("pages",)),
        a.EDGES,
        a.SRC,
        a.DST,
        QUERY,
        p.integer("k", "How many hubs, and how many authorities, to return.", 10),
        p.integer("root_size", "How many of the most relevant pages form the root set.", 200),
        a.MAX_IN_LINKS,
        a.HOSTS,
        LANGUAGE,
        STOP_WORDS,
        a.MAX_ITERATIONS,
    ],
    output=[
        a.NODE,
        a.HUB,
        a.AUTHORITY,
        Output("relevance", "DOUBLE", "Its BM25 score over the best page's, from 0 to 1."),
    ],
    example=Example(
        {**ARTICLES, **a.LINKS},
        {
            **{"pages": "articles", "id": "id", "text": "body"},
            **{"edges": "links", "src": "page", "dst": "target", "query": "hunt", "k": 2},
        },
    ),
    citation="K. Bharat and M. Henzinger, Improved algorithms for topic distillation in a "
    "hyperlinked environment, SIGIR 1998.",
)
def topic_search(
    call: Call,
    pages: Table,
    id: Column,
    text: tuple[Column, ...],
    query: str,
    k: int,
    root_size: int,
    max_in_links: int,
    hosts: Table | None,
    max_iterations: int,
) -> str:
    """Find the best hubs and authorities on a topic.

    The pages that best match the query grow into a base set, on which HITS runs with each page
    weighted by its relevance, or by 0.01 if that is more. The result has the k best nodes of each
    kind that score above 0, by falling authority. Ties go by node.
    """

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql.functions.links._network import Network
        from dmsql_udfs.links.hits import hits
        from dmsql_udfs.runtime.arrow import to_arrow, validity
        from dmsql_udfs.text.searchers import search_texts

        side, job, analyser = rows.sides["pages"], rows.job, analyser_of(call)
        ids = side.keys("node").codes[0]
        if len(repeated := np.flatnonzero((np.bincount(ids + 1)[ids + 1] > 1) & (ids >= 0))):
            page = p.shown(str(side.column("node")[repeated[0]]))
            raise InputError(f"column {id} holds {page} more than once; ids must be distinct")
        texts = side.column("text")
        asked = analyser.analyse(to_arrow([query]), job)
        found, scores = search_texts(texts.drop_null(), asked, analyser, job, k=EVERY_MATCH)
        by_page = np.zeros(len(side))
        by_page[np.flatnonzero(validity(texts))[found]] = scores / scores[:1]
        is_root = np.zeros(len(side), np.bool_)
        is_root[np.lexsort((ids, -by_page))[: min(root_size, len(found))]] = True

        network = Network(rows)
        network.grow(network.listed("pages", is_root, False), max_in_links)
        relevance = network.listed("pages", by_page, 0)
        weights = np.maximum(relevance, _LEAST_WEIGHT)
        hub, authority = hits(network.edges, network.hosts(), weights, max_iterations, job).T
        best = np.union1d(network.best(hub, k), network.best(authority, k))
        columns = {"hub": hub, "authority": authority, "relevance": relevance}
        return rows.produced(
            node=network.positions[best], **{name: each[best] for name, each in columns.items()}
        )

    documents = {"node": id, "text": document(call, text)}
    sides = {"pages": Input(pages, documents, ordered=False)}
    if hosts:
        sides["hosts"] = a.node_input(hosts, "host")
    select = {name: answer(name) for name in _SCORES.columns}
    select["node"] = fetch(answer("node"), "src", "dst")
    best = reduce(call, a.edge_input(call), kernel, _SCORES, sides=sides, select=select)
    return f"FROM ({best}) ORDER BY round(authority, 12) DESC, round(hub, 12) DESC, node ASC"
