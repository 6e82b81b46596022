"""A call of every function over `tables.sql`."""

from typing import NamedTuple


class Job(NamedTuple):
    arguments: str
    usual: int = 100_000
    """A usual number of rows; smaller where the method is quadratic or the rows are documents."""
    scalar_over: str = ""


XYZ = "['x', 'y', 'z']"
GEOGRAPHY = "[['region', 'state', 'city'], ['segment'], ['channel']]"
SERIES = "'readings', 'time', 'value'"
EVENTS = "'lines', 'basket', 'time', 'activity'"
NEAR_RIVERS = "'places', 'id', 'geometry', {river: 'rivers'}, distance := 0.1"

JOBS = {
    "profile": Job("'people', ['id', 'x', 'city', 'age', 'day', 'amount']"),
    "impute": Job("'people', ['amount'], 'median'"),
    "normalize": Job(f"'people', {XYZ}"),
    "bin": Job("'people', 'amount', method := 'depth'"),
    "feature_relevance": Job("'people', ['x', 'age', 'city', 'segment'], 'label'"),
    "pca": Job(f"'people', {XYZ}"),
    "pca_loadings": Job(f"'people', {XYZ}"),
    "mds": Job(f"'people', {XYZ}, metric := 'manhattan'"),
    "cube": Job(f"'people', {GEOGRAPHY}, ['sum(amount) AS total', 'avg(age) AS age']"),
    "rollup": Job("'people', ['region', 'state', 'city'], ['median(amount) AS amount']"),
    "cube_build": Job(f"'people', {GEOGRAPHY}, ['sum(amount) AS total']"),
    "cube_query": Job("'cube_build', ['region', 'segment'], ['sum(amount) AS total']"),
    "infer_hierarchy": Job("'people', ['city', 'region', 'segment', 'state']"),
    "aoi": Job("'people', [['region', 'state', 'city'], ['age'], ['day'], ['id']]"),
    "aoi_plan": Job("'people', [['region', 'state', 'city'], ['age'], ['day'], ['id']]"),
    "knn": Job(f"'people', {XYZ}, [1, 1, 1]"),
    "range_query": Job(f"'people', {XYZ}, [1, 1, 1], 0.3"),
    "knn_join": Job(f"'people', 'id', {XYZ}, 'probes'"),
    "range_join": Job(f"'people', 'id', {XYZ}, 'probes', 0.02"),
    "vector_index": Job("'people', 'id', 'place'"),
    "vector_search": Job("'vector_index', [1, 1, 1]"),
    "distance": Job("place, [1, 1, 1]", scalar_over="people"),
    "dbscan": Job(f"'people', {XYZ}, 0.1"),
    "cure": Job(f"'people', {XYZ}, 4"),
    "rock": Job("'people', ['region', 'segment', 'channel', 'label'], 4"),
    "kmeans": Job(f"'people', {XYZ}, 8"),
    "agglomerative": Job(f"'people', {XYZ}, 4", 1_000),
    "cluster_quality": Job(f"'people', {XYZ}, 'segment', 'label'"),
    "outliers": Job(f"'people', {XYZ}"),
    "read_baskets": Job("'baskets.txt'"),
    "frequent_itemsets": Job("'lines', 'basket', 'item', 0.01, 4, max_length := 4"),
    "association_rules": Job("'lines', 'basket', 'item', 0.01, 0.3, 4, max_length := 3"),
    "apply_rules": Job("'association_rules', 'lines', 'basket', 'item'"),
    "sequential_patterns": Job(f"{EVENTS}, 0.2"),
    "plan_patterns": Job(f"{EVENTS}, min_support := 0.01"),
    "process_map": Job(EVENTS),
    "process_variants": Job(EVENTS),
    "read_raster": Job("'pixels.tif'"),
    "ptree_build": Job("'pixels', ['red', 'green'], 'x', 'y'"),
    "ptree_count": Job("'ptree_build', 'red BETWEEN 60 AND 170 AND green > 99'"),
    "ptree_nodes": Job("'ptree_build', 'red > 99', 4"),
    "ptree_cube": Job("'ptree_build', ['red', 'green'], 3"),
    "ptree_rules": Job("'ptree_build', ['red', 'green'], 3, min_support := 0.01"),
    "ptree_restore": Job("'ptree_build', ['red', 'green']"),
    "image_features": Job("'pixels', ['red', 'green'], 'x', 'y'"),
    "tokenize": Job("'documents', 'id', 'body'"),
    "terms": Job("body", scalar_over="documents"),
    "search": Job("'documents', 'body', 'word3 word77 word901'"),
    "text_index": Job("'documents', 'id', 'body'"),
    "text_search": Job("'text_index', 'word3 word77 word901'"),
    "text_search_join": Job("'text_index', 'questions', 'id', 'body'"),
    "lsi": Job("'documents', 'body', 20", 10_000),
    "ir_evaluate": Job("'results', 'judgments'"),
    "hits": Job("'links', 'src', 'dst'"),
    "pagerank": Job("'links', 'src', 'dst'"),
    "topic_search": Job("'documents', 'id', 'body', 'links', 'src', 'dst', 'word77 word9'"),
    "web_pages": Job("'pages', 'id', 'html'", 10_000),
    "sessions": Job("'lines', 'basket', 'time'"),
    "moving_average": Job(f"{SERIES}, 24"),
    "trend": Job(SERIES),
    "decompose": Job(f"{SERIES}, 24"),
    "forecast": Job(f"{SERIES}, 12, 24"),
    "periods": Job(SERIES),
    "periodic_patterns": Job("'readings', 'time', 'state', 6"),
    "subsequence_search": Job(f"{SERIES}, {[index % 7 for index in range(32)]}"),
    "series_knn": Job("'readings', 'meter', 'time', 'value', query_table := 'shape'"),
    "series_index": Job("'readings', 'meter', 'time', 'value', 32"),
    "series_search": Job("'series_index', radius := 2, query_table := 'shape'"),
    "motifs": Job(f"{SERIES}, 24", 10_000),
    "train": Job("'people', ['x', 'age', 'amount', 'state', 'segment'], 'label'"),
    "predict": Job("'train', 'people'"),
    "evaluate": Job("'people', 'segment', 'channel'"),
    "spatial_predicates": Job(NEAR_RIVERS),
    "spatial_rules": Job(f"{NEAR_RIVERS}, attributes := ['segment'], min_support := 0.01"),
    "spatial_rollup": Job("'places', 'geometry', ['region', 'state']"),
    "merge_regions": Job("[geometry]", 10_000, scalar_over="places"),
    "spatial_trend": Job("'places', 'geometry', 'amount', 'POINT(0 0)'"),
}

STORED = {
    "cube_build",
    "vector_index",
    "association_rules",
    "ptree_build",
    "text_index",
    "series_index",
    "train",
}
"""Calls whose rows others read, from a table named after the function."""


def sql(name, partitioned=False):
    job = JOBS[name]
    call = f"dmsql.{name}({job.arguments}" + (", partition_by := 'part')" if partitioned else ")")
    return f"SELECT {call} FROM {job.scalar_over}" if job.scalar_over else f"FROM {call}"
