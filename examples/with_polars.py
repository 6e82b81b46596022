"""Mine a Polars frame, eager or lazy, and get a frame back."""

import polars as pl

import dmsql

sales = pl.LazyFrame(
    {"basket": [["tea", "milk"], ["tea", "milk"], ["milk"], ["jam"]], "year": [26, 26, 26, 25]}
)
recent = sales.filter(pl.col("year") == 26)

with dmsql.connect() as con:
    itemsets = con.sql("""
        FROM dmsql.frequent_itemsets('recent', item := 'basket', min_count := 2, kind := 'closed')
    """).pl()

print(itemsets.sort("count").select("itemset", "count").rows())
