"""`spatial_rules`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, table_function
from dmsql.engine.inputs import Input
from dmsql.engine.names import Column, Table
from dmsql.engine.shapes import reduce
from dmsql.engine.sql import commas, folded, literal
from dmsql.functions.patterns import thresholds
from dmsql.functions.patterns.rule_columns import TEXT_RULES, rule_output
from dmsql.functions.spatial import arguments as shared
from dmsql_udfs.errors import InputError

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows


@table_function(
    parameters=[
        p.SOURCE,
        shared.ID,
        shared.GEOMETRY,
        shared.LAYERS,
        p.columns("attributes", "Columns of the objects, whose items read `column=value`.", None),
        shared.DISTANCE,
        thresholds.MIN_SUPPORT,
        thresholds.MIN_CONFIDENCE,
        thresholds.MIN_COUNT,
        thresholds.MIN_LIFT,
        thresholds.MAX_LENGTH,
        thresholds.MAX_CONSEQUENT,
        thresholds.CONSEQUENT._replace(
            doc="The items, attributes or layers that may stand on the right of a rule."
        ),
        shared.GEOGRAPHIC,
        shared.RELATIONS,
        shared.LAYER_GEOMETRY,
        shared.REPAIR,
        p.MAX_ROWS,
    ],
    output=rule_output("VARCHAR[]"),
    example=Example(
        shared.TOWNS,
        {
            **shared.TOWN_ARGUMENTS,
            "attributes": ["size"],
            "min_support": 0.4,
            "relations": ["close_to", "within"],
        },
    ),
    citation="Koperski and Han, Discovery of Spatial Association Rules in Geographic "
    "Information Databases, SSD 1995",
)
def spatial_rules(
    call: Call,
    source: Table,
    id: Column,
    geometry: Column,
    layers: dict[str, Table],
    attributes: tuple[Column, ...] | None,
    consequent: tuple[str, ...] | None,
    max_length: int | None,
) -> str:
    """Find association rules between objects' attributes and their spatial relations.

    Each object is a basket, with an item such as `close_to(river)` for each row that
    `spatial_predicates` gives it. No rule holds a relation beside one that it implies. Exact
    tests run only for the items that stay frequent on bounding boxes, which changes no rule.
    """
    shared.require_shapely()
    thresholds.require_threshold(call)
    spatial = {
        f"{relation}({name})": (name, number, relation)
        for number, name in enumerate(layers)
        for relation in shared.relations_asked(call)
    }
    prefixes = [f"{column.name}=" for column in attributes or ()]
    wanted = _consequents(consequent, {item: own[0] for item, own in spatial.items()}, prefixes)

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np
        import pyarrow as pa

        from dmsql_udfs.patterns.baskets import Baskets
        from dmsql_udfs.patterns.itemsets import frequent_itemsets, intermediate_limit
        from dmsql_udfs.patterns.rules import association_rules
        from dmsql_udfs.runtime.arrow import take, to_arrow
        from dmsql_udfs.runtime.codes import encode
        from dmsql_udfs.spatial.refinement import SpatialItem, refined_baskets, spans_of

        job, keys = rows.job, rows.keys("id")
        objects, owners = rows.where(keys.codes[0] >= 0), keys.codes[0][keys.codes[0] >= 0]
        relations = shared.relations_of(call, objects, rows.sides)

        stated = objects.column("attributes").flatten().cast(pa.large_string())
        texts = pa.concat_arrays([to_arrow(list(spatial)), stated])
        (codes,), examples = encode([texts], job)
        names = take(texts, examples)
        items = [SpatialItem(c, *own[1:]) for c, own in zip(codes, spatial.values(), strict=False)]
        totals = np.array([len(keys.positions)])
        plain = Baskets(
            np.repeat(owners, len(prefixes)),
            codes[len(items) :],
            np.array([0, len(stated)]),
            totals,
        )
        on_right = np.array([wanted(name) for name in names.to_pylist()])
        least = thresholds.least_counts(call, totals)
        itemsets = frequent_itemsets(
            refined_baskets(plain, owners, relations, items, on_right, least, job),
            least,
            job,
            max_length=max_length,
            spans=spans_of(items, len(names)),
            limit=intermediate_limit(job),
        )
        limits = {n: call.arguments[n] for n in ("min_confidence", "min_lift", "max_consequent")}
        rules = association_rules(itemsets, totals, job, on_right=on_right, **limits)
        return rows.produced([len(rules.count)], **rules.columns(names))

    stated = commas(f"{literal(f'{c.name}=')} || {c}::VARCHAR" for c in attributes or ())
    objects = Input(source, {"id": id, "geometry": geometry, "attributes": f"[{stated}]::TEXT[]"})
    return reduce(call, objects, kernel, TEXT_RULES, sides=shared.layer_inputs(call))


def _consequents(
    listed: tuple[str, ...] | None, layer_of: dict[str, str], prefixes: list[str]
) -> Callable[[str], bool]:
    """The test of whether an item is listed, by its own text or by its layer or attribute."""
    if listed is None:
        return lambda item: True
    known = {folded(name) for name in [*layer_of, *layer_of.values()]}
    for name in listed:
        if folded(name) not in known and not f"{folded(name)}=".startswith(
            tuple(map(folded, prefixes))
        ):
            raise InputError(f"consequent {literal(name)} is no attribute, layer or item of one")
    names = set(map(folded, listed))
    whole = tuple(prefix for prefix in prefixes if folded(prefix[:-1]) in names)

    def is_listed(item: str) -> bool:
        if item in layer_of:
            return not names.isdisjoint({folded(item), folded(layer_of[item])})
        return item in listed or item.startswith(whole)

    return is_listed
