"""The methods as docs/prediction.md defines them, by brute force over lists of dicts."""

import math
from collections import Counter
from itertools import combinations


def entropy_loss(values):
    return -sum(n * math.log(n / len(values)) for n in Counter(values).values())


def squared_loss(values):
    mean = sum(values) / len(values)
    return sum((value - mean) ** 2 for value in values)


def ways_to_part(records, feature, min_leaf):
    """Each way to part the rows by a feature, as the first side's flags, and its cost."""
    values = [record[feature] for record in records]
    known = [value for value in values if value is not None]

    def allowed(sides):
        return [side for side in sides if min(sum(side), len(side) - sum(side)) >= min_leaf]

    if not known:
        return [], 0
    if isinstance(known[0], list):
        words = sorted({word for value in known for word in value})
        sides = allowed([word in (value or ()) for value in values] for word in words)
    elif isinstance(known[0], str):
        common = [value for value, count in Counter(known).items() if count >= min_leaf]
        subsets = [s for size in range(len(common)) for s in combinations(common, size + 1)]
        parts = len(common) + any(value not in common for value in values)
        return allowed([value in s for value in values] for s in subsets), max(parts - 2, 0)
    else:
        sides = allowed(
            [with_missing if value is None else value <= cut for value in values]
            for with_missing in ([False, True] if None in values else [False])
            for cut in sorted(set(known))
        )
    return sides, math.log(max(len(sides), 1))


def worths(records, features, target, min_leaf):
    """Each possible split's first side, with its evidence less its cost."""
    values = [record[target] for record in records]
    is_regression = isinstance(values[0], float)
    loss = squared_loss if is_regression else entropy_loss
    base = 1 + (1 if is_regression else len(set(values)) - 1) + math.log(len(features))
    for feature in features:
        sides, cost = ways_to_part(records, feature, min_leaf)
        for side in sides:
            after = sum(
                loss([value for value, flag in zip(values, side, strict=True) if flag == which])
                for which in (True, False)
            )
            evidence = loss(values) - after
            if is_regression:
                evidence = (len(values) - 2) / 2 * math.log(loss(values) / after)
            yield side, evidence - base - cost


def tree_leaves(records, features, target, min_leaf):
    """The pruned tree's surplus, and the rows of each of its leaves."""
    splits = list(worths(records, features, target, min_leaf))
    if not splits:
        return 0, [records]
    side, surplus = max(splits, key=lambda split: split[1])
    leaves = []
    for which in (True, False):
        own = [record for record, flag in zip(records, side, strict=True) if flag == which]
        more, below = tree_leaves(own, features, target, min_leaf)
        surplus, leaves = surplus + more, leaves + below
    return (surplus, leaves) if surplus > 0 else (0, [records])


def cuts(records, feature, target):
    records = [record for record in records if record[feature] is not None]
    splits = list(worths(records, [feature], target, 1)) if records else []
    side, worth = max(splits, key=lambda split: round(split[1], 9), default=(None, 0))
    if worth <= 0:
        return []
    low, high = ([r for r, flag in zip(records, side, strict=True) if flag == w] for w in (1, 0))
    middle = (max(r[feature] for r in low) + min(r[feature] for r in high)) / 2
    return [*cuts(low, feature, target), middle, *cuts(high, feature, target)]


def itemiser(records, features, target):
    """A function that gives a row's known items as (feature, value or interval's number)."""
    numeric = [f for f in features if any(isinstance(r[f], int | float) for r in records)]
    edges = {feature: cuts(records, feature, target) for feature in numeric}

    def items(record):
        for feature in features:
            value = record[feature]
            if isinstance(value, str | list):
                yield from ((feature, v) for v in ([value] if isinstance(value, str) else value))
            elif value is not None and edges[feature]:
                yield feature, sum(value > edge for edge in edges[feature])

    known = {item for record in records for item in items(record)}
    return lambda record: [item for item in items(record) if item in known]


def naive_bayes(records, features, target, queries):
    items = itemiser(records, features, target)
    priors = Counter(record[target] for record in records)
    counts = Counter((item, record[target]) for record in records for item in items(record))
    known = {item for item, _ in counts}
    for query in queries:
        joint = dict(sorted(priors.items()))
        for label in joint:
            for item in items(query):
                total = sum(counts[other, label] + 1 for other in known if other[0] == item[0])
                joint[label] *= (counts[item, label] + 1) / total
        yield {label: value / sum(joint.values()) for label, value in joint.items()}


def rule_list(records, features, target, queries, *, min_support, max_length):
    """For fewer than 50 items, so that each class may use all that are frequent in it."""
    items = itemiser(records, features, target)
    rows = [(set(items(record)), record[target]) for record in records]
    sizes, ranked = Counter(label for _, label in rows), []
    for label, size in sizes.items():
        least, share = max(2, math.ceil(min_support * size)), size / len(rows)
        counts = Counter(item for held, own in rows if own == label for item in held)
        pool = [(features.index(f), v) for (f, v), count in counts.items() if count >= least]
        for length in range(1, max_length + 1):
            for key in combinations(sorted(pool), length):
                rule = {(features[place], value) for place, value in key}
                labels = [own for held, own in rows if rule <= held]
                right, matched = labels.count(label), len(labels)
                if right < least or 2 * right <= matched or right / matched <= share:
                    continue
                sides = (right, share), (matched - right, 1 - share)
                evidence = sum(n * math.log(n / matched / usual) for n, usual in sides if n)
                if evidence > length * math.log(len(pool)):
                    power = (right + 1) / (matched + 2)
                    ranked.append((-power, -right, length, key, label, rule, labels))
    kept, left = [], rows
    for *_, label, rule, labels in sorted(ranked, key=lambda entry: entry[:4]):
        if sum(1 if own == label else -1 for held, own in left if rule <= held) >= 2:
            kept.append((rule, labels))
            left = [row for row in left if not rule <= row[0]]
    kept.append((set(), [label for _, label in left or rows]))
    for query in queries:
        labels = next(labels for rule, labels in kept if rule <= set(items(query)))
        yield {label: labels.count(label) / len(labels) for label in sorted(sizes)}


def gower(records, features):
    spans = {}
    for feature in features:
        known = [r[feature] for r in records if isinstance(r[feature], int | float)]
        spans[feature] = known and max(known) - min(known)

    def distance(a, b):
        gaps = [
            min(abs(a[f] - b[f]) / spans[f], 1) if spans[f] else a[f] != b[f]
            for f in features
            if a[f] is not None and b[f] is not None
        ]
        return round(sum(gaps) / len(gaps), 12) if gaps else 1

    return distance


def jaccard(records, features, target):
    items = itemiser(records, features, target)

    def distance(a, b):
        mine, theirs = set(items(a)), set(items(b))
        return 1 - len(mine & theirs) / len(mine | theirs)

    return distance


def vote(records, target, query, distance, k):
    nearest = [r[target] for r in sorted(records, key=lambda r: distance(query, r))[:k]]
    return {label: nearest.count(label) / k for label in sorted({r[target] for r in records})}
