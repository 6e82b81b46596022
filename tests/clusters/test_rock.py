import itertools
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from dmsql_udfs.clusters import rock
from dmsql_udfs.clusters.merging import goodness
from dmsql_udfs.clusters.sampling import sample_rows
from dmsql_udfs.runtime.arrays import Ragged
from dmsql_udfs.runtime.job import Job
from tests.clusters import naive
from tests.clusters.tables import partition, result
from tests.support import data_file, refused, rows

HALF = Fraction(1, 2)


def load_baskets(con, baskets):
    con.execute("CREATE TABLE t AS SELECT unnest(?::INTEGER[][]) AS items", [baskets])


def random_baskets(seed, count, items):
    """Baskets from three overlapping ranges of items, with repeats in them, and empty ones."""
    random = np.random.default_rng(seed)
    return [
        (
            random.integers(items, size=random.integers(items)) + random.integers(3) * (items - 2)
        ).tolist()
        for _ in range(count)
    ]


def test_known_links():
    triples = [*itertools.combinations(range(1, 6), 3), *itertools.combinations([1, 2, 6, 7], 3)]
    sets = Ragged(np.array(triples, np.int32).ravel(), np.arange(len(triples) + 1) * 3)
    everyone, needed = np.arange(len(triples)), rock.shared_items_needed(HALF, 3)
    bits = rock.neighbour_bits(sets, everyone, rock.as_bits(sets, everyone, Job()), needed, Job())
    pairs, _ = rock.count_links(bits, Job())
    links = dict(zip(itertools.combinations(triples, 2), pairs, strict=True))
    assert links[(1, 2, 6), (1, 2, 7)] == 5
    assert links[(1, 2, 3), (1, 2, 6)] == 3
    assert links[(1, 2, 6), (1, 6, 7)] == 2


def test_links_are_counted_across_blocks():
    near = np.triu(np.random.default_rng(0).random((576, 576)) < 0.1, 1)
    near |= near.T
    pairs, _ = rock.count_links(np.packbits(near, 1, "little").view(np.uint64), Job())
    assert (pairs == (near.astype(float) @ near)[np.triu_indices(576, 1)]).all()


def test_sampled_groups_are_labelled_apart(con):
    con.execute("CREATE TABLE t AS SELECT i % 2 AS g, i % 6 // 4 + i % 2 AS x FROM range(600) t(i)")
    call = "dmsql.rock('t', 'x', 2, sample_size := 50, partition_by := 'g')"
    found = rows(con, f"SELECT DISTINCT * FROM {call} ORDER BY ALL")
    assert found == [(0, 0, 0), (0, 1, 1), (1, 1, 0), (1, 2, 1)]


def test_known_goodness():
    powers = rock.expected_links(HALF, 5)
    assert goodness(3.0, 1, 1, powers) == pytest.approx(2.553622, abs=1e-6)
    assert goodness(10.0, 2, 3, powers) == pytest.approx(1.921217, abs=1e-6)


@pytest.mark.parametrize(
    ("count", "items", "k", "theta"),
    [(30, 5, 2, "0.5"), (70, 6, 4, "0.4"), (45, 40, 3, "0.2"), (40, 7, 1, "0.6")],
)
def test_equals_the_definition(con, count, items, k, theta):
    baskets = random_baskets(count, count, items)
    load_baskets(con, baskets)
    clusters = result(con, f"rock('t', 'items', {k}, {theta})", "cluster")
    assert partition(clusters) == naive.rock(list(map(set, baskets)), k, Fraction(theta))


def test_rows_outside_the_sample_join_by_their_neighbours(con):
    baskets, theta = random_baskets(1, 400, 6), Fraction(2, 5)
    load_baskets(con, baskets)
    clusters = result(con, "rock('t', 'items', 2, 0.4, sample_size := 150)", "cluster")
    con.execute("DROP TABLE t")
    sample = [baskets[row] for row in sample_rows(400, 150, 0)]
    load_baskets(con, sample)
    merged = sorted(partition(result(con, "rock('t', 'items', 2, 0.4)", "cluster")), key=min)

    def label(basket):
        scores = [
            sum(naive.are_neighbours(set(basket), set(sample[row]), theta) for row in members)
            / (len(members) + 1) ** float((1 - theta) / (1 + theta))
            for members in merged
        ]
        return np.argmax(scores) if max(scores) else -1

    assert partition(clusters) == partition([label(basket) for basket in baskets])


def test_theta_is_met_exactly(con):
    # The second shares 7 of 100 items with each of the others.
    load_baskets(
        con, [[*range(7), *range(100 * n, 100 * n + own)] for n, own in [(1, 46), (2, 47), (3, 46)]]
    )
    assert result(con, "rock('t', 'items', 1, 0.07)", "cluster").tolist() == [0, 0, 0]
    assert result(con, "rock('t', 'items', 1, 0.0701)", "cluster").tolist() == [-1, -1, -1]


def test_null_gives_no_item_and_columns_share_none(con):
    con.execute("""
        CREATE TABLE t AS FROM (VALUES ('y', 'n'), ('y', 'n'), ('y', NULL), ('n', 'y'),
                                       (NULL, NULL), (NULL, NULL), (NULL, NULL))""")
    assert result(con, "rock('t', '*', 1)", "cluster").tolist() == [0, 0, 0, -1, -1, -1, -1]


def test_a_sample_that_cannot_fit_is_refused(con):
    con.execute("CREATE TABLE t AS FROM range(9000); SET memory_limit = '100MB'")
    refused(con, "FROM dmsql.rock('t', '*', 2)", "9,000 rows needs .* lower sample_size")


def classes_by_cluster(con, name, k, theta):
    con.execute(
        "CREATE TABLE t AS FROM read_csv(?, header = false, all_varchar = true, nullstr = '?')",
        [data_file(f"clustering/{name}")],
    )
    features = [column for column, *_ in rows(con, "DESCRIBE t")[1:]]
    found = rows(con, f"SELECT cluster, column00 FROM dmsql.rock('t', {features}, {k}, {theta})")
    count = max(cluster for cluster, _ in found) + 1
    return [Counter(label for own, label in found if own == cluster) for cluster in range(count)]


def test_house_votes(con):
    assert classes_by_cluster(con, "house-votes-84.data", 2, 0.73)[:2] == [
        {"republican": 5, "democrat": 201},
        {"republican": 144, "democrat": 22},
    ]


def test_mushrooms(con):
    clusters = classes_by_cluster(con, "agaricus-lepiota.data.gz", 20, 0.8)
    assert len(clusters) == 21
    assert [classes for classes in clusters if len(classes) > 1] == [{"e": 32, "p": 72}]
