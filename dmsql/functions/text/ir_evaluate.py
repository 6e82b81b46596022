"""`ir_evaluate`: how good a ranking is, against relevance judgments."""

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.names import Table
from dmsql.engine.sql import INTERNAL


@table_function(
    parameters=[
        p.table(
            "results",
            "`query_id`, `id`, and `score` (higher is better) or else `rank`.",
            having=["query_id", "id"],
        ),
        p.table(
            "judgments",
            "`query_id`, `id` and `relevance`; above 0 is relevant.",
            having=["query_id", "id", "relevance"],
        ),
        p.integer("k", "The depth of every measure but average precision.", 10),
    ],
    output=[
        Output("query_id", "as in the judgments", "A judged query."),
        Output("precision", "DOUBLE", "The relevant results in the top k, over k."),
        Output("recall", "DOUBLE", "The same, over all the relevant documents."),
        Output("f1", "DOUBLE", "The harmonic mean of those two."),
        Output(
            "ndcg", "DOUBLE", "Normalised discounted gain in the top k; the gain is `relevance`."
        ),
        Output("average_precision", "DOUBLE", "Over all results."),
    ],
    example=Example(
        {
            "found": "FROM (VALUES ('q', 1, 3.1), ('q', 2, 2.4), ('q', 3, 0.7)) "
            "t(query_id, id, score)",
            "judged": "FROM (VALUES ('q', 1, 1), ('q', 3, 2), ('q', 9, 1)) "
            "t(query_id, id, relevance)",
        },
        {"results": "found", "judgments": "judged", "k": 3},
    ),
    citation="K. Järvelin and J. Kekäläinen, Cumulated gain-based evaluation of IR techniques, "
    "ACM TOIS 20(4), 2002.",
)
def ir_evaluate(call: Call, results: Table, judgments: Table, k: int) -> str:
    """Measure search results against judgments, a row for each judged query, as trec_eval does.

    A judged query with no results scores 0. As in trec_eval, equal scores go by the text of the id,
    descending. An unjudged document isn't relevant, and one judged twice has its higher grade.
    """
    judged, ranked = f"{INTERNAL}judged", f"{INTERNAL}ranked"
    unordered = call.error("results has no score or rank for id {} of query {}", "id", "query_id")
    repeated = call.error("results lists id {} twice for query {}", "id", "query_id")
    # Of two columns with one name DuckDB renames the second, so these NULLs are only fallbacks.
    found = f"""(
        SELECT query_id, id, min(coalesce(-score::DOUBLE, rank::DOUBLE)) AS lateness
        FROM (SELECT *, NULL AS score, NULL AS rank FROM {results})
        WHERE query_id IS NOT NULL AND id IS NOT NULL GROUP BY query_id, id
        HAVING CASE WHEN count(*) > 1 THEN {repeated} WHEN lateness IS NULL THEN {unordered}
            ELSE true END)"""
    gain = f"coalesce(sum(gain / log2(place + 1)) FILTER (place <= {k}), 0)"
    return f"""
        WITH {judged} AS (
            SELECT query_id, id, greatest(max(relevance::DOUBLE), 0) AS gain FROM {judgments}
            WHERE query_id IS NOT NULL AND id IS NOT NULL AND relevance IS NOT NULL
            GROUP BY query_id, id),
        {ranked} AS (
            SELECT query_id, id, row_number() OVER (
                PARTITION BY query_id ORDER BY lateness ASC, id::VARCHAR DESC) AS place
            FROM {found})
        SELECT ideal.query_id,
            coalesce(hits, 0)::DOUBLE / {k} AS "precision",
            coalesce(hits / relevant, 0) AS recall,
            coalesce(2 * hits / (relevant + {k}), 0) AS f1,
            coalesce(achieved.total / ideal.total, 0) AS ndcg,
            coalesce(precisions / relevant, 0) AS average_precision
        FROM (
            SELECT query_id, count(*) FILTER (gain > 0)::DOUBLE AS relevant, {gain} AS total
            FROM (
                SELECT *, row_number() OVER (PARTITION BY query_id ORDER BY gain DESC) AS place
                FROM {judged})
            GROUP BY query_id) ideal
        LEFT JOIN (
            SELECT query_id, count(*) FILTER (place <= {k})::DOUBLE AS hits, {gain} AS total,
                sum(so_far::DOUBLE / place) AS precisions
            FROM (
                SELECT j.query_id, gain, place,
                    row_number() OVER (PARTITION BY j.query_id ORDER BY place ASC) AS so_far
                FROM {judged} j JOIN {ranked} r ON j.query_id = r.query_id AND j.id = r.id
                WHERE gain > 0)
            GROUP BY query_id) achieved ON ideal.query_id = achieved.query_id
        ORDER BY ideal.query_id ASC"""
