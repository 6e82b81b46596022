"""The patterns, found from their definitions."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations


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
