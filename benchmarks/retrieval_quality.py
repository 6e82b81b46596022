"""nDCG@10 of each ranking model on three classic collections, beside bm25s.

Run `python -m benchmarks.retrieval_quality` in a checkout that has the public data beside it.
"""

import dmsql
from tests.text.corpora import load_collection, mean_ndcg, rank_with_bm25s, rank_with_dmsql

MODELS = [("inverted", "bm25"), ("inverted", "tfidf"), ("lsi", "lsi")]


def main():
    print("| Collection | Documents | Judged queries | BM25 | TF-IDF | LSI | bm25s |")
    print("|---|---|---|---|---|---|---|")
    for name in ["cranfield", "cisi", "med"]:
        with dmsql.connect() as con:
            documents, queries = load_collection(con, name)
            [(judged,)] = con.sql("SELECT count(DISTINCT query_id) FROM judgments").fetchall()
            cells = [name, f"{len(documents):,}", str(judged)]
            for kind, model in MODELS:
                rank_with_dmsql(con, kind, model)
                cells.append(f"{mean_ndcg(con):.3f}")
            rank_with_bm25s(con, documents, queries)
            print(f"| {' | '.join(cells)} | {mean_ndcg(con):.3f} |")


if __name__ == "__main__":
    main()
