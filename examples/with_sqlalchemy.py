"""Use a dmsql function as a table in SQLAlchemy. It makes shop.duckdb in the working folder."""

import sqlalchemy as sa

engine = sa.create_engine("dmsql:///shop.duckdb")
lines = sa.Table(
    "lines", sa.MetaData(), sa.Column("basket", sa.Integer), sa.Column("product", sa.String)
)
sold = [(1, "tea"), (1, "milk"), (2, "tea"), (2, "milk"), (3, "milk")]

with engine.begin() as connection:
    lines.drop(connection, checkfirst=True)
    lines.create(connection)
    connection.execute(lines.insert().values(sold))

    # The call sees the rows of this transaction, which hasn't committed yet.
    call = sa.func.dmsql.frequent_itemsets("lines", "basket", "product", 0.5)
    itemsets = call.table_valued("itemset", "count")
    pairs = sa.select(itemsets).where(sa.func.len(itemsets.c.itemset) == 2)
    print(connection.execute(pairs).all())

engine.dispose()
