"""Searches and motifs on the ECG against stumpy."""

import json
import os
from importlib.util import find_spec

import numpy as np
import pytest

from tests.series import naive
from tests.series.tables import ecg, load
from tests.support import rows, run_python

pytestmark = pytest.mark.skipif(not find_spec("stumpy"), reason="stumpy is not installed")


@pytest.fixture(scope="module")
def from_stumpy():
    """Interpreted, in a process of its own, since stumpy takes half a minute to compile."""
    script = """
        import json, numpy, stumpy
        values = numpy.array(json.loads(input()))
        matches = stumpy.match(values[:256], values[256:], max_distance=numpy.inf, max_matches=10)
        profile = stumpy.stump(values[:800], 64)[:, :2]
        found = {"matches": matches.tolist(), "profile": profile.tolist()}
        print(json.dumps(found, default=int))"""
    interpreted = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    return json.loads(run_python(script, input=json.dumps(ecg(5000).tolist()), env=interpreted))


def test_matches_are_stumpys(con, from_stumpy):
    values = ecg(5000)
    load(con, values[256:])
    call = "dmsql.subsequence_search('s', 't', 'v', ?)"
    found = rows(con, f"SELECT distance, start_time FROM {call}", [values[:256].tolist()])
    np.testing.assert_allclose(found, from_stumpy["matches"], atol=1e-6)


def test_motifs_and_discords_are_stumpys(con, from_stumpy):
    distances, neighbours = np.transpose(from_stumpy["profile"])
    load(con, ecg(800))
    for kind, sign, windows in [("motif", 1, 2), ("discord", -1, 1)]:
        call = f"dmsql.motifs('s', 't', 'v', 64, k := 5, kind := '{kind}')"
        found = rows(con, f"SELECT start_time, neighbor_start_time, distance FROM {call}")
        starts = [start for start, *_ in found]
        np.testing.assert_allclose(found, np.c_[starts, neighbours[starts], distances[starts]])
        naive.assert_greedy([pair[:windows] for pair in found], sign * distances**2, 64, 5)
