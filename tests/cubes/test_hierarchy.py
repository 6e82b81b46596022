import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmsql_udfs.cubes.hierarchy import read_hierarchy
from dmsql_udfs.errors import InputError


def read(names, *rows):
    columns = {name: pa.array([row[i] for row in rows], "string") for i, name in enumerate(names)}
    return read_hierarchy(columns, "hierarchy 'h'")


def climbed(hierarchy, values, level):
    return hierarchy.labels(hierarchy.climb(hierarchy.find(pa.array(values)), level)).to_pylist()


def test_ragged_levels_skip_nulls_and_orphans_climb_to_other():
    foods = read(
        ["aisle", "kind", "item"],
        ("food", "dairy", "milk"),
        ("food", "dairy", "milk"),
        ("food", None, "bread"),
        ("food", "fruit", None),
        (None, "tools", "saw"),
        (None, None, "odd"),
    )
    values = ["milk", "bread", "fruit", "saw", "odd", "unknown"]
    assert climbed(foods, values, 1) == ["dairy", "food", "fruit", "tools", "Other", "Other"]
    assert climbed(foods, values, 0) == ["food", "food", "food", "Other", "Other", "Other"]
    assert foods.level_names == ("aisle", "kind", "item")


def test_one_name_on_two_levels_is_two_nodes():
    places = read(["state", "city"], ("Washington", "Seattle"), ("DC", "Washington"))
    assert climbed(places, ["Seattle", "Washington"], 0) == ["Washington", "DC"]


def test_a_value_without_parent_or_child_climbs_to_other():
    edges = read(["Parent", "note", "CHILD"], ("a", "x", "b"), (None, "y", "a"), (None, "z", "c"))
    assert climbed(edges, ["a", "b", "c"], 0) == ["a", "a", "Other"]


@given(st.lists(st.integers(-1, 30), max_size=30), st.randoms())
def test_ancestors_equal_a_walk_up_the_edges(choices, random):
    parent = {f"n{i}": f"n{up % i}" if i and up >= 0 else None for i, up in enumerate(choices)}
    hierarchy = read(["child", "parent"], *random.sample(list(parent.items()), len(parent)))
    found, offsets = hierarchy.ancestors(hierarchy.find(pa.array([*parent, "absent"])))
    names = hierarchy.labels(found).to_pylist()
    for index, name in enumerate([*parent, "absent"]):
        walk = []
        while name := parent.get(name):
            walk.append(name)
        assert names[offsets[index] : offsets[index + 1]] == walk
    assert (hierarchy.parents < np.arange(len(hierarchy))).all()


@pytest.mark.parametrize(
    ("names", "rows", "message"),
    [
        (["child", "parent"], [("a", "b"), ("a", "c")], "'a' has two parents, 'b' and 'c'"),
        (["top", "leaf"], [("b", "a"), ("c", "a")], "'a' has two parents, 'b' and 'c'"),
        (["child", "parent"], [("a", "x"), ("x", "y"), ("y", "x")], "cycle: '[xy]' is its own"),
        (["child", "parent"], [("a", "a")], "cycle: 'a' is its own"),
        (["child", "parent"], [(f"{i}", f"{i + 1}") for i in range(300)], "301 levels"),
        (["only"], [("a",)], "must have the columns child and parent"),
    ],
)
def test_a_bad_table_is_refused_by_name(names, rows, message):
    with pytest.raises(InputError, match=message):
        read(names, *rows)
