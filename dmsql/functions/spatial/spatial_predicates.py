"""`spatial_predicates`."""

from typing import TYPE_CHECKING

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.declaration import Example, Output, table_function
from dmsql.engine.inputs import Input, answer, fetch
from dmsql.engine.names import Column, Table
from dmsql.engine.result import Result
from dmsql.engine.shapes import reduce
from dmsql.engine.sql import literal
from dmsql.functions.spatial import arguments as shared

if TYPE_CHECKING:
    from dmsql.engine.rows import Answer, Rows

FACTS = Result(id="BIGINT", layer="BIGINT", feature="BIGINT", relation="BIGINT", distance="DOUBLE")


@table_function(
    parameters=[
        p.SOURCE,
        shared.ID,
        shared.GEOMETRY,
        shared.LAYERS,
        shared.DISTANCE,
        shared.GEOGRAPHIC,
        shared.RELATIONS,
        shared.LAYER_GEOMETRY,
        p.column("layer_id", "A column of the layers, to get a row for each feature.", None, of=()),
        shared.REPAIR,
        p.MAX_ROWS,
    ],
    output=[
        Output("id", "as `id`", "The object."),
        Output("layer", "VARCHAR", "The layer's name."),
        Output("layer_id", "VARCHAR", "With `layer_id`: the feature."),
        Output("relation", "VARCHAR", "within, contains, intersects, touches or close_to."),
        Output("distance", "DOUBLE", "To the nearest such feature; 0 unless it is close_to."),
    ],
    example=Example(shared.TOWNS, shared.TOWN_ARGUMENTS),
    citation="Koperski and Han, Discovery of Spatial Association Rules in Geographic "
    "Information Databases, SSD 1995",
)
def spatial_predicates(
    call: Call,
    source: Table,
    id: Column,
    geometry: Column,
    layers: dict[str, Table],
    layer_id: Column | None,
) -> str:
    """List how each object lies towards the features of other layers.

    There is a row for each object, layer and relation that holds for some feature of that layer.
    Several can hold at once: what is within a feature also intersects it and is close to it. A
    NULL or empty geometry relates to nothing, and an invalid one is an error.
    """
    shared.require_shapely()
    relations, sides = shared.relations_asked(call), shared.layer_inputs(call, layer_id)
    feature_ids = [f"{side}.id" for side in sides if side != "types"]

    def kernel(rows: "Rows") -> "Answer":
        import numpy as np

        from dmsql_udfs.spatial.facts import facts_of

        keys, names = rows.keys("id"), rows.keys(*feature_ids) if layer_id else None
        has_id = keys.codes[0] >= 0
        found = shared.relations_of(call, rows.where(has_id), rows.sides)
        codes = names.codes if names else None
        facts = facts_of(keys.codes[0][has_id], found, relations, codes, rows.job)
        facts = facts._replace(id=keys.positions[facts.id])
        if names:
            # The code of NULL is -1, and position 0 fetches NULL.
            facts = facts._replace(feature=np.append(names.positions, 0)[facts.feature])
        return rows.produced(**facts._asdict())

    select = {
        "id": fetch(answer("id"), "id"),
        "layer": f"{literal(list(layers))}[{answer('layer')} + 1]",
        **({"layer_id": fetch(answer("feature"), *feature_ids)} if layer_id else {}),
        "relation": f"{literal(relations)}[{answer('relation')} + 1]",
        "distance": answer("distance"),
    }
    objects = Input(source, {"id": id, "geometry": geometry})
    return reduce(call, objects, kernel, FACTS, sides=sides, select=select)
