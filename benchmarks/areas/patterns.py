"""Itemsets, rules and sequential patterns on the usual public data, with integer and text items."""

from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from benchmarks.harness import Race, benchmark, computed, data_file

ITEM_TYPES = {"integer": "dense_rank() OVER (ORDER BY item)::INTEGER", "text": "'item ' || item"}


def load(con, path, separator, item, where="true"):
    con.execute(f"""
        CREATE TABLE lines AS
        SELECT basket, time, {item} AS item
        FROM (
            SELECT *, row_number() OVER () AS time
            FROM dmsql.read_baskets('{data_file(path)}', '{separator}') WHERE {where})
        ORDER BY time""")


def exported(con):
    """Offsets, item codes and the items. The peer may count on the table being in order."""
    table = con.sql("SELECT basket, item FROM lines").to_arrow_table()
    items = table["item"].combine_chunks().dictionary_encode()
    offsets = np.cumsum(np.bincount(table["basket"].to_numpy()))
    return offsets, items.indices.to_numpy(), items.dictionary


def as_lists(con):
    offsets, codes, items = exported(con)
    values = np.array(items.to_pylist(), object)[codes].tolist()
    return [values[start:stop] for start, stop in pairwise(offsets.tolist())]


def rusket_itemsets(algorithm, con, min_count):
    from rusket import _rusket

    offsets, codes, items = exported(con)
    mine = getattr(_rusket, f"{algorithm}_from_csr")
    counts, starts, members = mine(offsets.astype(np.int32), codes, len(items), min_count, None)
    itemsets = pa.ListArray.from_arrays(starts.astype(np.int32), items.take(members))
    return pa.table({"itemset": itemsets, "count": counts, "support": counts / (len(offsets) - 1)})


def pyfim_itemsets(con, min_count):
    import fim

    return fim.eclat(as_lists(con), supp=-min_count, report="as")


def itemsets_race(name, min_count, peer, item, con):
    load(con, f"baskets/{name}.dat.gz", " ", item)

    def check(ours, theirs):
        if isinstance(theirs, list):
            itemsets, counts, _ = zip(*theirs, strict=True)
            theirs = pa.table({"itemset": itemsets, "count": counts})
        digest = "SELECT sum(md5_number_lower(list_sort(itemset)::VARCHAR || count)) FROM found"
        digests = [
            con.from_arrow(each).query("found", digest).fetchall() for each in (ours, theirs)
        ]
        assert digests[0] == digests[1]

    query = f"FROM dmsql.frequent_itemsets('lines', 'basket', 'item', min_count := {min_count})"
    return Race(computed(con, query), partial(peer, con, min_count), check)


def rules_race(path, separator, min_count, item, con):
    import fim

    load(con, path, separator, item)

    def peer():
        return fim.arules(as_lists(con), supp=-min_count, conf=50, zmin=2, report="ascl", mode="o")

    def check(ours, theirs):
        found = zip(
            *ours.select(["antecedent", "consequent", "count"]).to_pydict().values(), strict=True
        )
        assert {(tuple(left), right, count) for left, (right,), count in found} == {
            (tuple(sorted(left)), right, count) for right, left, count, *_ in theirs
        }

    query = f"FROM dmsql.association_rules('lines', 'basket', 'item', min_count := {min_count})"
    return Race(computed(con, query), peer, check)


def sequences_race(name, min_count, item, con):
    from rusket import _rusket

    load(con, f"sequences/{name}.txt.gz", " ", item, "item::INTEGER >= 0")

    def peer():
        offsets, codes, items = exported(con)
        found = _rusket.prefixspan_mine_py(
            offsets.astype(np.uintp), codes.view(np.uint32), min_count, None
        )
        patterns = pa.array(found[1], pa.list_(pa.int32()))
        return found[0], pa.ListArray.from_arrays(patterns.offsets, items.take(patterns.values))

    def check(ours, theirs):
        patterns = ([item for (item,) in pattern] for pattern in ours["pattern"].to_pylist())
        assert sorted(zip(ours["count"].to_pylist(), patterns, strict=True)) == sorted(
            zip(theirs[0], theirs[1].to_pylist(), strict=True)
        )

    query = f"""
        FROM dmsql.sequential_patterns('lines', 'basket', 'time', 'item',
            min_count := {min_count})"""
    return Race(computed(con, query), peer, check)


def declare(name, job, input, peer, race, *arguments):
    for kind, item in ITEM_TYPES.items():
        declared = benchmark(
            f"{name}_{kind}", job=f"`{job}`", input=f"{input}, {kind} items", peer=peer, target=2
        )
        declared(partial(race, *arguments, item))


for name, least, peer, mine in [
    ("chess", 1600, "rusket `negfin`", partial(rusket_itemsets, "negfin")),
    ("retail", 9, "pyfim `eclat`", pyfim_itemsets),
    ("T10I4D100K", 20, "rusket `fpgrowth`", partial(rusket_itemsets, "fpgrowth")),
]:
    title = f"{name} at {least:,}"
    declare(f"itemsets_{name}", "frequent_itemsets", title, peer, itemsets_race, name, least, mine)

for name, least in [("BIKE", 21), ("SIGN", 73), ("LEVIATHAN", 117)]:
    title, peer = f"{name} at {least}", "rusket `prefixspan`"
    declare(f"sequences_{name}", "sequential_patterns", title, peer, sequences_race, name, least)

for name, least, file, separator in [
    ("groceries", 10, "groceries.csv.gz", ","),
    ("retail", 9, "retail.dat.gz", " "),
]:
    title, arguments = f"{name} at {least}", (f"baskets/{file}", separator, least)
    declare(f"rules_{name}", "association_rules", title, "pyfim `arules`", rules_race, *arguments)
