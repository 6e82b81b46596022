"""Retrieval restated from its definitions, over documents that are lists of words."""

import math
from collections import Counter

import numpy as np


def bm25(documents, query):
    average = sum(map(len, documents)) / len(documents)
    bags = [Counter(document) for document in documents]
    scores = [0.0] * len(documents)
    for term in query:
        df = sum(term in bag for bag in bags)
        idf = math.log(1 + (len(documents) - df + 0.5) / (df + 0.5))
        for index, bag in enumerate(bags):
            if tf := bag[term]:
                norm = 1.2 * (0.25 + 0.75 * len(documents[index]) / average)
                scores[index] += idf * tf * 2.2 / (tf + norm)
    return scores


def tfidf_matrix(documents, rows):
    """Unit vectors for `rows`, with the terms and statistics of `documents`."""
    frequencies = Counter(term for document in documents for term in set(document))
    matrix = np.zeros((len(rows), len(frequencies)))
    for column, (term, df) in enumerate(sorted(frequencies.items())):
        idf = 1 + math.log((1 + len(documents)) / (1 + df))
        for row, words in enumerate(rows):
            if term in words:
                matrix[row, column] = (1 + math.log(words.count(term))) * idf
    return unit(matrix)


def tfidf(documents, query):
    return (tfidf_matrix(documents, documents) @ tfidf_matrix(documents, [query])[0]).tolist()


def lsi_vectors(documents, rows, components):
    basis = np.linalg.svd(tfidf_matrix(documents, documents), full_matrices=False)[2][:components]
    return unit(tfidf_matrix(documents, rows) @ basis.T)


def unit(matrix):
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    return matrix / np.where(lengths > 1e-9, lengths, np.inf)


def satisfies(tree, words):
    """Whether a document matches a tree of tuples, such as ('NOT', ('phrase', ['a', 'b*']))."""
    operator, *operands = tree
    if operator == "phrase":
        return bool(spans(operands[0], words))
    if operator == "NEAR":
        left, right, distance = operands
        return any(
            0 < b_start - a_end <= distance or 0 < a_start - b_end <= distance
            for a_start, a_end in spans(left, words)
            for b_start, b_end in spans(right, words)
        )
    results = [satisfies(operand, words) for operand in operands]
    return {"AND": all(results), "OR": any(results), "NOT": not results[0]}[operator]


def spans(phrase, words):
    def fits(pattern, word):
        return word.startswith(pattern[:-1]) if pattern.endswith("*") else word == pattern

    return [
        (start, start + len(phrase) - 1)
        for start in range(len(words) - len(phrase) + 1)
        if all(map(fits, phrase, words[start:]))
    ]
