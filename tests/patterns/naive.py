"""The patterns, found from their definitions."""

import math
import re
from collections import Counter
from fractions import Fraction
from itertools import combinations, groupby


def subsets(items, longest=None):
    items = sorted(set(items))
    for length in range(1, min(longest or len(items), len(items)) + 1):
        yield from combinations(items, length)


def itemsets(baskets, min_count, kind="all", max_length=None):
    counts = Counter(subset for basket in baskets for subset in subsets(basket))
    frequent = {itemset: count for itemset, count in counts.items() if count >= min_count}
    beaten = set()
    for larger, count in frequent.items():
        for smaller in combinations(larger, len(larger) - 1):
            if kind == "maximal" or (kind == "closed" and counts[smaller] == count):
                beaten.add(smaller)
    return {
        itemset: count
        for itemset, count in frequent.items()
        if itemset not in beaten and len(itemset) <= (max_length or math.inf)
    }


def rules(baskets, min_count, min_confidence, max_consequent=1):
    counts, total = itemsets(baskets, min_count), len(baskets)
    for itemset, count in counts.items():
        for right in subsets(itemset, max_consequent):
            left = tuple(item for item in itemset if item not in right)
            if left and Fraction(count, counts[left]) >= Fraction(str(min_confidence)):
                confidence, base = count / counts[left], counts[right] / total
                yield (
                    list(left),
                    list(right),
                    count,
                    count / total,
                    confidence,
                    float(Fraction(count * total, counts[left] * counts[right])),
                    count / total - base * counts[left] / total,
                    (1 - base) / (1 - confidence) if confidence < 1 else math.inf,
                )


def sequential_patterns(sequences, min_count, max_length, max_gap=math.inf, max_steps=math.inf):
    """Each sequence is a list of (time, items)."""

    def starting_at(sequence, place, room):
        time, items = sequence[place]
        for itemset in subsets(items, room):
            yield (itemset,)
            for later in range(place + 1, len(sequence) if len(itemset) < room else 0):
                if later - place <= max_steps and sequence[later][0] - time <= max_gap:
                    for rest in starting_at(sequence, later, room - len(itemset)):
                        yield (itemset, *rest)

    counts = Counter()
    for sequence in sequences:
        starts = range(len(sequence))
        counts.update({found for at in starts for found in starting_at(sequence, at, max_length)})
    return {pattern: count for pattern, count in counts.items() if count >= min_count}


def recommendations(rules, basket, k):
    """Each rule is (antecedent, consequent, confidence, lift, support)."""
    offers = sorted(
        ([-measure for measure in measures], item, len(left), left, len(right), right, measures)
        for left, right, *measures in rules
        for item in right
        if set(left) <= set(basket) and item not in basket
    )
    best = {}
    for _, item, _, left, _, right, measures in offers:
        best.setdefault(item, (left, right, *measures))
    return [(item, rank, *best[item]) for rank, item in enumerate(best, 1)][:k]


def plan_patterns(plans):
    """Each plan is a string with a letter for each step."""

    def matches(steps):
        expression = "".join(f"({step[1:-1]})?" if "[" in step else step for step in steps)
        return sum(bool(re.fullmatch(expression, plan)) for plan in plans)

    patterns = []
    for plan in plans:
        steps = [letter + "+" * (len(list(run)) > 1) for letter, run in groupby(plan)]
        joined = [
            0
            if 0 < at < len(steps) - 1 and steps[at - 1][0] == steps[at + 1][0]
            else matches(steps[:at] + steps[at + 1 :])
            for at in range(len(steps))
        ]
        if all(joined):
            joined[joined.index(min(joined))] = 0
        patterns += [steps, [f"[{s}]" if n else s for s, n in zip(steps, joined, strict=True)]]
    return {"-".join(steps): matches(steps) for steps in patterns}
