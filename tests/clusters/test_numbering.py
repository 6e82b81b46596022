import numpy as np

from dmsql_udfs.clusters.numbering import number_clusters


def test_largest_first_in_each_group_and_noise_stays():
    labels = np.array([0, 2, 2, -1, 7, 5, 7, 7, 5, 4])
    numbers = number_clusters(labels, np.array([0, 4, 4, 10]))
    assert numbers.tolist() == [1, 0, 0, -1, 0, 1, 0, 0, 1, 2]


def test_equal_sizes_go_by_least_value_and_then_by_row():
    labels, offsets = np.array([3, 3, 1, 1]), np.array([0, 4])
    values = np.array([[0, 5], [9, 0], [7, 7], [0, 4]])
    assert number_clusters(labels, offsets, values).tolist() == [1, 1, 0, 0]
    assert number_clusters(labels, offsets).tolist() == [0, 0, 1, 1]


def test_no_rows():
    assert number_clusters(np.empty(0, int), np.array([0, 0])).tolist() == []
