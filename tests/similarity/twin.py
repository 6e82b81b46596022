"""Each metric from its definition, and tables with ties and duplicates to try it on."""

import math
import random
from fractions import Fraction
from functools import cache
from typing import NamedTuple

PARENTS = {
    "fruit": "food", "dairy": "food", "apple": "fruit", "pear": "fruit", "milk": "dairy",
    "gala": "apple", "saw": "tool", "drill": "tool",
}  # fmt: skip
ROADS = {("a", "b"): 1, ("a", "c"): 2, ("b", "c"): 2, ("d", "c"): 0.5, ("e", "e"): 0, ("b", "f"): 0}


def minkowski(order):
    return lambda a, b: sum(abs(x - y) ** order for x, y in zip(a, b, strict=True)) ** (1 / order)


def cosine(a, b):
    return 1 - sum(x * y for x, y in zip(a, b, strict=True)) / math.hypot(*a) / math.hypot(*b)


def haversine(a, b):
    lat, lon, other_lat, other_lon = map(math.radians, (*a, *b))
    across = math.cos(lat) * math.cos(other_lat) * math.sin((lon - other_lon) / 2) ** 2
    half_chord = math.sqrt(math.sin((lat - other_lat) / 2) ** 2 + across)
    return 2 * 6371.0088 * math.asin(min(half_chord, 1))


def jaccard(a, b):
    one, other = set(a[0]) - {None}, set(b[0]) - {None}
    return len(one ^ other) / len(one | other) if one | other else 0.0


@cache
def edits(one, other):
    if not one or not other:
        return len(one) + len(other)
    changed = edits(one[1:], other[1:]) + (one[0] != other[0])
    return min(changed, edits(one[1:], other) + 1, edits(one, other[1:]) + 1)


def gower(a, b):
    """For a number that ranges over 10, a category, and a number that ranges over 4."""
    terms = [
        min(Fraction(abs(x - y), scale), 1) if scale else Fraction(x != y)
        for x, y, scale in zip(a, b, (10, None, 4), strict=True)
        if x is not None and y is not None
    ]
    return float(sum(terms) / len(terms)) if terms else 1.0


def path_length(a, b):
    def path(value):
        return {value} | path(PARENTS[value]) if value in PARENTS else {value}

    return len(path(a[0]) ^ path(b[0]))


def road(a, b):
    return 0 if a == b else ROADS.get((a[0], b[0]), ROADS.get((b[0], a[0]), math.inf))


class Case(NamedTuple):
    options: str
    types: tuple
    draw: object
    distance: object
    radius: float
    fixed: tuple = ()

    @property
    def features(self):
        return [f"f{place}" for place in range(len(self.types))]

    def sample(self, count, seed):
        generator = random.Random(seed)
        return [*self.fixed, *(self.draw(generator) for _ in range(count - len(self.fixed)))]

    def load(self, con, table, points, ids=None):
        columns = ", ".join(map(" ".join, zip(self.features, self.types, strict=True)))
        con.execute(f"CREATE OR REPLACE TABLE {table} (id INTEGER, {columns})")
        values = [(key, *point) for key, point in zip(ids or range(10**6), points, strict=False)]
        slots = ", ".join(f"({', '.join('?' * len(row))})" for row in values)
        con.execute(f"INSERT INTO {table} VALUES {slots}", [v for row in values for v in row])
        con.execute("CREATE OR REPLACE TABLE tree (child TEXT, parent TEXT)")
        con.execute(
            "INSERT INTO tree SELECT unnest(?), unnest(?)", [[*PARENTS], [*PARENTS.values()]]
        )
        con.execute("CREATE OR REPLACE TABLE roads (a TEXT, b TEXT, distance DOUBLE)")
        con.executemany("INSERT INTO roads VALUES (?, ?, ?)", [(*k, v) for k, v in ROADS.items()])

    def rounded(self, a, b):
        """The distance without its rounding noise, so that equal ones tie."""
        return round(float(self.distance(a, b)), 9)


def _grid(generator):
    return tuple(generator.randint(1, 7) for _ in range(3))


def _place(generator):
    if generator.random() < 0.5:
        return generator.uniform(-3, 3), generator.choice([-1, 1]) * generator.uniform(177, 180)
    return generator.uniform(86, 90), generator.uniform(-180, 180)


def _mixed(generator):
    category = generator.choice(["x", "y", "z", None])
    return generator.randint(0, 10), category, generator.choice([0, 1, 2, 3, 4, None])


_NUMBERS = ("INTEGER", "DOUBLE", "DECIMAL(4, 1)")
CASES = {
    "euclidean": Case("", _NUMBERS, _grid, math.dist, 1),
    "manhattan": Case("", _NUMBERS, _grid, minkowski(1), 2),
    "chebyshev": Case(
        "", _NUMBERS, _grid, lambda a, b: max(abs(x - y) for x, y in zip(a, b, strict=True)), 1
    ),
    "minkowski": Case(
        ", p := 3", ("DOUBLE",) * 2, lambda g: (g.uniform(0, 9), g.uniform(0, 9)), minkowski(3), 0.8
    ),
    "cosine": Case("", _NUMBERS, _grid, cosine, 0.004),
    "haversine": Case(
        "", ("DOUBLE",) * 2, _place, haversine, 90, ((90, 0), (90, 77), (0, 180), (0, -180))
    ),
    "hamming": Case(
        "",
        ("TEXT", "INTEGER", "BOOLEAN", "INTEGER"),
        lambda g: (g.choice("abcdefgh"), g.randint(0, 9), g.random() < 0.5, g.randint(0, 9)),
        lambda a, b: sum(x != y for x, y in zip(a, b, strict=True)),
        1,
    ),
    "jaccard": Case(
        "",
        ("TEXT[]",),
        lambda g: (g.choices([*"abcdefghijk", None], k=g.randint(0, 6)),),
        jaccard,
        0.4,
    ),
    "levenshtein": Case(
        "",
        ("TEXT",),
        lambda g: ("".join(g.choices("ab京é😀", k=g.randint(0, 6))),),
        lambda a, b: edits(a[0], b[0]),
        1,
    ),
    "gower": Case(
        "", ("INTEGER", "TEXT", "INTEGER"), _mixed, gower, 0.05, ((0, "x", 0), (10, "y", 4))
    ),
    "hierarchy": Case(
        ", hierarchy := 'tree'",
        ("TEXT",),
        lambda g: (g.choice([*PARENTS, "food", "tool"]),),
        path_length,
        1,
    ),
    "matrix": Case(", matrix := 'roads'", ("TEXT",), lambda g: (g.choice("abcdef"),), road, 1),
}
CASES = {name: c._replace(options=f"metric := '{name}'{c.options}") for name, c in CASES.items()}


def neighbours(case, query, points, ids, k=None, radius=1e300, without=None):
    """(id, distance) of the nearest points, in order."""
    found = sorted(
        (case.rounded(query, point), key) for key, point in zip(ids, points, strict=True)
    )
    return [(key, distance) for distance, key in found if distance <= radius and key != without][:k]
