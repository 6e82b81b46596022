"""The parameters that the spatial functions share, and the shapes that they lead to."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from dmsql.engine import parameters as p
from dmsql.engine.call import Call
from dmsql.engine.inputs import Input
from dmsql.engine.names import Column, Table
from dmsql.engine.sql import commas, literal
from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.extras import require

if TYPE_CHECKING:
    from dmsql.engine.rows import Rows
    from dmsql_udfs.runtime.arrays import Array
    from dmsql_udfs.spatial.relations import Relations

RELATION_NAMES = ("close_to", "contains", "intersects", "touches", "within")


def _as_layers(value: Any) -> dict[str, Table]:
    if not isinstance(value, dict):
        value = {p.as_name(name): name for name in p.as_list(value)}
    return {layer: Table(p.as_name(name)) for layer, name in value.items()}


def _as_relations(value: Any) -> list[str]:
    return sorted({p.choice("", "", RELATION_NAMES).parse(name) for name in p.as_list(value)})


ID = p.column("id", "Names each object. Rows that share an id are parts of one.", key=True)
GEOMETRY = p.column("geometry", "A GEOMETRY, WKB or WKT column.")
LAYERS = p.custom(
    "layers",
    "The tables of features to relate the objects to, each under a name of your choice.",
    "a struct such as {river: 'rivers'}, or a list of table names",
    _as_layers,
)
DISTANCE = p.number("distance", "The greatest distance that counts as `close_to`.", None, low=0)
RELATIONS = p.custom(
    "relations",
    "The relations to look for. By default all, and `close_to` only with `distance`.",
    f"one or more of {', '.join(map(literal, RELATION_NAMES))}",
    _as_relations,
    None,
)
LAYER_GEOMETRY = p.column(
    "layer_geometry", "The layers' geometry column, if it has another name.", None, of=()
)
GEOGRAPHIC = p.flag(
    "geographic", "Coordinates are longitude and latitude, and distances are in km.", False
)
REPAIR = p.flag("repair", "Mend an invalid geometry, such as a ring that crosses itself.", False)

TOWNS = {
    "towns": """
        FROM (VALUES
            ('Ash', 'POINT (1 1)', 'large', 90), ('Birch', 'POINT (4 2)', 'large', 70),
            ('Cedar', 'POINT (7 1)', 'large', 65), ('Elm', 'POINT (2 8)', 'small', 30),
            ('Fir', 'POINT (8 9)', 'small', 10)
        ) towns(name, location, size, price)""",
    "rivers": "SELECT 'LINESTRING (0 0, 5 1, 9 0)' AS shape",
    "forests": "SELECT 'POLYGON ((0 6, 10 6, 10 10, 0 10, 0 6))' AS shape",
}
TOWN_ARGUMENTS = {
    "source": "towns",
    "id": "name",
    "geometry": "location",
    "layers": {"river": "rivers", "forest": "forests"},
    "distance": 2,
    "layer_geometry": "shape",
}


def require_shapely() -> None:
    """In a plan: refuse unless the `geo` extra is installed."""
    require("shapely", extra="geo")


def relations_asked(call: Call) -> list[str]:
    """In a plan: the relations that the call looks for, in alphabetical order."""
    given, has_distance = call.arguments["relations"], call.arguments["distance"] is not None
    if given and "close_to" in given and not has_distance:
        raise InputError("the relation 'close_to' needs distance")
    return given or [name for name in RELATION_NAMES if has_distance or name != "close_to"]


def layer_inputs(call: Call, layer_id: Column | None = None) -> dict[str, Input]:
    """In a plan: a side input for each layer, in order, and last one for the geometries' types."""
    geometry = call.arguments["layer_geometry"] or call.arguments["geometry"]
    columns = {"geometry": geometry} | ({"id": f"{layer_id}::VARCHAR"} if layer_id else {})
    inputs = {}
    samples = [f"SELECT {call.arguments['geometry']} FROM {call.arguments['source']}"]
    for number, table in enumerate(call.arguments["layers"].values()):
        label = f"{call.title}(layers := {literal(table.name)})"
        table = table._replace(label=label).having([geometry, *filter(None, [layer_id])])
        inputs[f"layer_{number}"] = Input(table, columns)
        samples.append(f"SELECT {geometry} FROM {table}")
    # `typeof` is folded while planning, so no table is read twice.
    types = commas(f"typeof(({sample} LIMIT 0))" for sample in samples)
    return {**inputs, "types": Input("(SELECT 1)", {"types": f"[{types}]"}, ordered=False)}


def shapes_of(call: Call, column: Any, name_of: Callable[[int], str]) -> "Array":
    """In a kernel: an Arrow column's geometries, read as the call's options say."""
    from dmsql_udfs.spatial.shapes import read_shapes

    options = {name: call.arguments.get(name, False) for name in ("repair", "geographic")}
    return read_shapes(column, name_of, **options)


def in_row_of(table: Table) -> Callable[[int], str]:
    """Names a geometry by its row's number."""
    return lambda index: f"the geometry in row {index + 1} of {literal(table.name)}"


def relations_of(call: Call, objects: "Rows", sides: Mapping[str, "Rows"]) -> list["Relations"]:
    """In a kernel: the objects' relations to each layer."""
    from dmsql_udfs.spatial.relations import Relations
    from dmsql_udfs.spatial.systems import require_one_system

    tables = [call.arguments["source"], *call.arguments["layers"].values()]
    types = sides["types"].column("types")[0].as_py()
    require_one_system({table.name: kind for table, kind in zip(tables, types, strict=True)})
    shapes = shapes_of(
        call,
        objects.column("geometry"),
        lambda index: f"the geometry of id {p.shown(str(objects.column('id')[index]))}",
    )
    reach, geographic = call.arguments["distance"], call.arguments["geographic"]
    layers = (
        shapes_of(call, sides[f"layer_{number}"].column("geometry"), in_row_of(table))
        for number, table in enumerate(call.arguments["layers"].values())
    )
    return [Relations(shapes, each, reach, objects.job, geographic=geographic) for each in layers]
