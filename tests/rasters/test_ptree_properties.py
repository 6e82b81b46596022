"""P-trees against plain SQL, on random images and predicates."""

import random
from collections import Counter

import pytest

from tests.support import assert_same, rows

BANDS = ["a", "b", "c"]
SEEDS = range(16)


def random_image(con, chance):
    """Make `image` and its `trees`, with smooth, blocky and noisy bands, NULLs and holes."""
    width, height = (chance.choice([1, 3, 32, 33, 64, 100, 130]) for _ in "xy")
    shift = chance.choice([0, 0, 0, 61, 5000])

    def band():
        value = chance.choice(
            [
                "x + y",
                "(x // 32) * 50 - (y // 64) * 70",
                f"(hash(x, y, {chance.randrange(99)}) % 256)::BIGINT",
                f"(hash(x, y, {chance.randrange(99)}) % 80)::BIGINT - 14",
                "(x // 64) * 128 + y % 3",
                "-1",
            ]
        )
        missing = chance.choice(["false", "false", "hash(y, x) % 7 = 0", "x < 64", "y >= 32"])
        return (
            f"CASE WHEN NOT ({missing}) THEN {value} END::{chance.choice(['SMALLINT', 'BIGINT'])}"
        )

    holes = chance.choice(["true", "true", "hash(x + 1, y) % 5 > 0 OR x + y = 0"])
    con.execute(f"""
        CREATE TABLE image AS
        SELECT x + {shift} AS x, y, a, b, c FROM (
            SELECT x, y, {band()} AS a, {band()} AS b, {band()} AS c
            FROM range({width}) p(x), range({height}) q(y) WHERE {holes})
        ORDER BY hash(x, y);
        CREATE TABLE trees AS FROM dmsql.ptree_build(
            'image', {BANDS}, 'x', 'y', tile := {chance.choice([32, 64, 128, 1024])})""")


def random_predicate(chance, depth=3):
    if depth and chance.random() < 0.65:
        left, right = (random_predicate(chance, depth - 1) for _ in "lr")
        forms = [f"({left} AND {right})", f"({left} OR {right})", f"NOT ({left})"]
        return chance.choice([*forms, f"{left} OR {right}", f"NOT {left} AND {right}"])

    def number():
        usual = [chance.randint(-80, 260), 0, -1, 50, 128, chance.randint(0, 99) + 0.5]
        return "NULL" if chance.random() < 0.04 else str(chance.choice(usual))

    band, other, maybe = chance.choice(BANDS), chance.choice(BANDS), chance.choice(["", "NOT "])
    compared = chance.choice(["<", "<=", "=", "<>", "!=", ">=", ">"])
    return chance.choice(
        [
            f"{band} {compared} {number()}",
            f"{number()} {compared} {band.upper()}",
            f"{band} {maybe}BETWEEN {number()} AND {number()}",
            f"{band} {maybe}BETWEEN {other} AND {number()}",
            f"{band} {maybe}IN ({number()}, {number()}, {number()})",
            f"{band} IS {maybe}NULL",
            f"{band} & {chance.choice([1, 64, 128, 192, 4096, -16])} {compared} {number()}",
            f"{band} & {2 ** chance.randrange(9)} <> 0",
            f"{band} {compared} {other}",
            f"2 * {band} - 1.5 * ({other} + 3) {compared} {number()}",
        ]
    )


def qid_of(x, y, levels):
    return [2 * (y >> bit & 1) + (x >> bit & 1) for bit in reversed(range(levels))]


def levels_of(con):
    return rows(con, "SELECT greatest(max(x), max(y)) FROM image")[0][0].bit_length()


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_equal_sql(con, seed):
    chance = random.Random(seed)
    random_image(con, chance)
    predicates = [random_predicate(chance) for _ in range(40)]
    levels, (x, y) = levels_of(con), chance.choice(rows(con, "SELECT x, y FROM image ORDER BY ALL"))
    for digits in {0, chance.randint(0, levels), chance.randint(0, levels)}:
        qid, below = ".".join(map(str, qid_of(x, y, levels)[:digits])), levels - digits
        counts = ", ".join(f"count(*) FILTER ({predicate})" for predicate in predicates)
        inside = f"x >> {below} = {x >> below} AND y >> {below} = {y >> below}"
        (expected,) = rows(con, f"SELECT {counts} FROM image WHERE {inside}")
        found = rows(con, "FROM dmsql.ptree_count('trees', ?, qid := ?)", [predicates, qid])
        assert found == list(zip(predicates, expected, strict=True))


@pytest.mark.parametrize("seed", SEEDS)
def test_nodes_equal_a_tree_built_from_the_cells(con, seed):
    chance = random.Random(100 + seed)
    random_image(con, chance)
    levels = levels_of(con)
    for depth in (None, chance.randint(0, 8)):
        predicate = random_predicate(chance, 1)
        cells = rows(con, f"SELECT x, y FROM image WHERE {predicate}")
        paths = [tuple(qid_of(x, y, levels)) for x, y in cells]
        counts = Counter(path[:level] for path in paths for level in range(levels + 1))
        found = rows(con, "FROM dmsql.ptree_nodes('trees', ?, depth := ?)", [predicate, depth])
        assert found == list(naive_nodes(counts, (), levels, depth))


def naive_nodes(counts, path, levels, depth):
    pure = counts[path] in (0, 4 ** (levels - len(path)))
    yield ".".join(map(str, path)), len(path), counts[path], pure
    if not pure and len(path) != depth:
        for digit in range(4):
            yield from naive_nodes(counts, (*path, digit), levels, depth)


def naive_intervals(values, bits, cuts):
    """The low and high of each value's interval."""
    low, high = min(values, default=0), max(values, default=0)
    if cuts is None:
        block = 1
        while block <= high - low:
            block *= 2
        origin = low // block * block if low // block == high // block else low
        cuts = range(origin, origin + block, max(block // 2**bits, 1))
    return {
        value: (
            max([low, *(cut for cut in cuts if cut <= value)]),
            min([high, *(cut - 1 for cut in cuts if cut > value)]),
        )
        for value in values
    }


def random_intervals(con, chance):
    """Arguments that choose intervals, and the intervals of each cell with no NULL."""
    bands = chance.sample(BANDS, chance.choice([1, 2, 3, 3]))
    bits = {band: chance.choice([1, 2, 3, 8]) for band in bands}
    cuts = {band: chance.sample(range(-20, 200), 3) for band in bands if chance.random() < 0.3}
    cells = rows(con, f"SELECT {', '.join(bands)} FROM image")
    intervals = [
        naive_intervals(set(values) - {None}, bits[band], cuts.get(band))
        for band, values in zip(bands, zip(*cells, strict=True), strict=True)
    ]
    tuples = [tuple(map(dict.get, intervals, cell)) for cell in cells if None not in cell]
    return bands, f"{bands}, bits := {bits}, cuts := {cuts or 'NULL'}", tuples


@pytest.mark.parametrize("seed", SEEDS)
def test_cube_equals_counting_the_cells(con, seed):
    chance = random.Random(200 + seed)
    random_image(con, chance)
    for _ in range(3):
        _, arguments, tuples = random_intervals(con, chance)
        expected = [(*sum(key, ()), count) for key, count in sorted(Counter(tuples).items())]
        assert rows(con, f"FROM dmsql.ptree_cube('trees', {arguments})") == expected


@pytest.mark.parametrize("seed", range(8))
def test_rules_equal_those_of_the_cells_as_baskets(con, seed):
    chance = random.Random(300 + seed)
    random_image(con, chance)
    bands, arguments, tuples = random_intervals(con, chance)
    baskets = Counter(
        " ".join(
            f"{band}={low}" + f"..{high}" * (low < high)
            for band, (low, high) in zip(bands, cell, strict=True)
        )
        for cell in tuples
    )
    con.execute(
        """CREATE TABLE baskets AS SELECT split(line, ' ') AS items
           FROM (SELECT unnest(?::TEXT[]) AS line, unnest(?::INT[]) AS n), range(n)""",
        [list(baskets), list(baskets.values())],
    )
    limits = "min_support := 0.01, min_confidence := 0.3, max_consequent := 2"
    assert_same(
        rows(con, f"FROM dmsql.ptree_rules('trees', {arguments}, {limits})"),
        rows(con, f"FROM dmsql.association_rules('baskets', item := 'items', {limits})"),
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_restore_gives_the_input(con, seed):
    random_image(con, random.Random(400 + seed))
    restored = f"FROM dmsql.ptree_restore('trees', {BANDS})"
    assert rows(con, f"{restored} ORDER BY x, y") == rows(con, "FROM image ORDER BY x, y")
    assert con.sql(restored).types == con.table("image").types


@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        ("BOOLEAN", 0, 1),
        ("TINYINT", -128, 127),
        ("UINTEGER", 0, 2**32 - 1),
        ("BIGINT", -(2**63), 2**63 - 1),
        ("UBIGINT", 0, 2**64 - 1),
        ("HUGEINT", -(2**127), 2**127 - 1),
        ("UHUGEINT", 0, 2**127 - 1),
    ],
)
@pytest.mark.parametrize("lossless", [False, True])
def test_every_width_of_integer(con, kind, low, high, lossless):
    values = [low, high, None, low + 1, high - 1, high // 3]
    con.execute(f"SET arrow_lossless_conversion = {lossless}")
    texts = [None if value is None else str(value) for value in values]
    con.execute(f"CREATE TABLE t AS SELECT unnest(?)::{kind} AS v", [texts])
    con.execute("CREATE TABLE trees AS FROM dmsql.ptree_build('t', 'v')")
    restored = con.sql("FROM dmsql.ptree_restore('trees', 'v') ORDER BY x")
    assert restored.types[2] == kind
    assert restored.fetchall() == [(row, 0, value) for row, value in enumerate(values)]
    counts = rows(con, "SELECT count FROM dmsql.ptree_count('trees', ?)", [[f"v >= {high}"]])
    assert counts == [(values.count(high),)]
    lower, upper = rows(con, "FROM dmsql.ptree_cube('trees', 'v')")
    assert (lower[0], upper[1], lower[2] + upper[2]) == (low, high, 5)


def test_a_table_without_coordinates_spans_tiles(con):
    con.execute("""
        CREATE TABLE t AS SELECT i, (hash(i) % 100)::INTEGER AS v FROM range(300000) r(i);
        CREATE TABLE trees AS FROM dmsql.ptree_build('t', '*', tile := 256)""")
    assert rows(con, "SELECT count(*) FROM trees") == [(5,)]
    same = "FROM dmsql.ptree_restore('trees', ['i', 'v']) r JOIN t USING (i, v) WHERE x = i"
    assert rows(con, f"SELECT count(*) {same}") == [(300000,)]
