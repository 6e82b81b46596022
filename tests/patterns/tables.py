"""Tables for the pattern tests."""

import random

from dmsql.engine.sql import literal


def create_baskets(con, baskets, name="lines"):
    """A row for each basket and item. An empty basket has one row, with a NULL item."""
    listed = literal([list(basket) or [None] for basket in baskets])
    con.execute(f"""
        CREATE OR REPLACE TABLE {name} AS
        SELECT basket, unnest(items) AS item
        FROM unnest({listed}) WITH ORDINALITY t(items, basket)""")


def random_baskets(seed):
    """Up to 150 baskets, so that bitmaps take several words, with repeats and correlated items."""
    rng = random.Random(seed)
    width, size = rng.randint(2, 11), rng.randint(1, 9)
    themes = [rng.choices(range(width), k=rng.randint(0, size)) for _ in range(4)]
    return [[0]] + [
        rng.choice(themes) + rng.choices(range(width), k=rng.randint(0, size))
        for _ in range(rng.choice([3, 10, 40, 150]))
    ]


def create_events(con, sequences):
    """A row for each item of each (time, items), shuffled. An empty event has a NULL item."""
    listed = [
        {"sequence": number, "time": time, "item": item}
        for number, sequence in enumerate(sequences)
        for time, items in sequence
        for item in list(items) or [None]
    ]
    random.Random(0).shuffle(listed)
    con.execute(
        f"CREATE OR REPLACE TABLE events AS SELECT unnest({literal(listed)}, max_depth := 2)"
    )
