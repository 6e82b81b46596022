"""Mine a pandas frame by its variable's name, and get a frame back."""

import pandas as pd

import dmsql

baskets = pd.DataFrame(
    {
        "customer": ["ann", "ann", "bob", "bob", "cy"],
        "product": pd.Categorical(["tea", "milk", "tea", "milk", "milk"]),
    }
)

with dmsql.connect() as con:
    rules = con.sql("""
        SELECT antecedent[1] AS bought, consequent[1] AS also, confidence
        FROM dmsql.association_rules('baskets', 'customer', 'product',
            min_count := 2, min_confidence := 0.9)
    """).df()

print(rules.to_dict("records"))
