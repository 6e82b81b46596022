"""Spatial relations and rules from their definitions: every test, on every pair."""

import math
from collections import Counter
from itertools import combinations

import shapely

IMPLIED = {
    **{name: {"intersects", "close_to"} for name in ("within", "contains", "touches")},
    "intersects": {"close_to"},
}


def facts(objects, layers, reach):
    """The distance of each (id, layer, feature, relation) that holds."""
    found = {}
    for layer, features in layers.items():
        names, shapes = list(features), list(features.values())
        for key, shape in objects.items():
            distances = shapely.distance(shape, shapes)
            tests = {"close_to": distances <= reach}
            for relation in IMPLIED:
                tests[relation] = getattr(shapely, relation)(shape, shapes)
            for relation, passed in tests.items():
                for index in passed.nonzero()[0]:
                    found[key, layer, names[index], relation] = float(distances[index])
    return found


def rules(baskets, min_count, min_confidence):
    """Each rule's antecedent, consequent, count, confidence and lift."""
    counts = Counter(
        itemset
        for basket in baskets
        for size in range(1, len(basket) + 1)
        for itemset in combinations(sorted(basket), size)
    )
    for itemset, count in counts.items():
        if count >= min_count and len(itemset) > 1 and not _is_redundant(itemset):
            for item in itemset:
                left = tuple(other for other in itemset if other != item)
                if (confidence := count / counts[left]) >= min_confidence:
                    lift = confidence * len(baskets) / counts[item,]
                    yield list(left), [item], count, confidence, lift


def _is_redundant(itemset):
    parts = [item.partition("(") for item in itemset]
    return any(
        f"{implied}({layer}" in itemset
        for relation, _, layer in parts
        for implied in IMPLIED.get(relation, ())
    )


def haversine(a, b):
    (lon_a, lat_a), (lon_b, lat_b) = (map(math.radians, point) for point in (a, b))
    across = math.cos(lat_a) * math.cos(lat_b) * math.sin((lon_b - lon_a) / 2) ** 2
    return 2 * 6371.0088 * math.asin(math.sqrt(math.sin((lat_b - lat_a) / 2) ** 2 + across))
