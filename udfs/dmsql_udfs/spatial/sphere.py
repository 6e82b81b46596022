"""Distances in km between shapes whose coordinates are longitude and latitude.

As in GeoJSON, an edge is straight on the map. It is cut into pieces so short that each lies within
a few metres of a great circle, and two outlines are as far apart as their nearest vertex and piece.
"""

import math
from typing import NamedTuple

import numpy as np
import shapely

from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints, offsets_of
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean
from dmsql_udfs.similarity.norms import EARTH_DIAMETER
from dmsql_udfs.spatial.shapes import simple_parts

_PIECE_DEGREES = 0.1
_SLACK_DEGREES = 0.001
_RUN = 32
_BLOCK = 4096


class _Outlines(NamedTuple):
    """Shapes as vertices on the unit sphere, in runs that each have a bounding ball."""

    vertices: Floats
    ends: Ints
    """For each vertex, the other end of the piece that starts there, or else itself."""
    runs: Ints
    """Where each run starts, which is also its ball's centre."""
    radii: Floats
    firsts: Ints
    """Where each shape's runs start."""


def outline_distances(left: Array, at_left: Ints, right: Array, at_right: Ints, job: Job) -> Floats:
    """The distance between the outlines of each pair `left[at_left[i]]`, `right[at_right[i]]`."""
    if len(at_left) == 0:
        return np.empty(0)
    (used_left, a), (used_right, b) = (
        np.unique(at, return_inverse=True) for at in (at_left, at_right)
    )
    first, second = _outlines(left[used_left], job), _outlines(right[used_right], job)
    chords = job.blocks(
        lambda start, stop: _chords(first, a[start:stop], second, b[start:stop], job.stop),
        len(a),
        _BLOCK,
    )
    distances: Floats = EARTH_DIAMETER * np.arcsin(np.minimum(np.concatenate(chords) / 2, 1))
    return distances


def margins(bounds: Floats, kilometres: Floats) -> Floats:
    """The degrees of longitude and latitude beyond each box that a distance can reach."""
    latitude = np.minimum(np.degrees(2 * kilometres / EARTH_DIAMETER) + _SLACK_DEGREES, 180)
    to_pole = 90 - np.abs(bounds[:, [1, 3]]).max(axis=1)
    misses_pole: Flags = latitude < to_pole
    sines = np.sin(np.radians([latitude[misses_pole], to_pole[misses_pole]]))
    longitude = np.full(len(bounds), 720.0)
    longitude[misses_pole] = np.degrees(np.arcsin(sines[0] / sines[1]))
    return np.column_stack([longitude, latitude])


def _outlines(shapes: Array, job: Job) -> _Outlines:
    count = (
        shapely.length(shapes).sum() / _PIECE_DEGREES + shapely.get_num_coordinates(shapes).sum()
    )
    job.reserve(150 * count, "laying the shapes on the sphere")
    parts, owners = simple_parts(shapes)
    is_area = shapely.get_dimensions(parts) == 2
    parts[is_area] = shapely.boundary(parts[is_area])
    lines, index = simple_parts(parts)
    is_long = shapely.length(lines) > _PIECE_DEGREES
    lines[is_long] = shapely.segmentize(lines[is_long], _PIECE_DEGREES)
    degrees, line = shapely.get_coordinates(lines, return_index=True)
    longitude, latitude = np.radians(degrees).T
    across = np.cos(latitude)
    vertices = np.column_stack(
        [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    )
    numbers, owner = np.arange(len(line)), owners[index][line]
    ends = numbers + np.append(line[1:] == line[:-1], False)
    starts = offsets_of(np.bincount(owner))
    opens_run = (numbers - starts[owner]) % _RUN == 0
    runs = np.flatnonzero(opens_run)
    centres = vertices[runs][np.cumsum(opens_run) - 1]
    reach = np.maximum(*(np.linalg.norm(vertices[at] - centres, axis=1) for at in (numbers, ends)))
    radii = np.maximum.reduceat(reach, runs)
    return _Outlines(
        vertices, ends, np.append(runs, len(line)), radii, np.searchsorted(runs, starts)
    )


@kernel
def _chords(
    left: _Outlines, at_left: Ints, right: _Outlines, at_right: Ints, stop: Array
) -> Floats:
    """The straight distance through the unit sphere between each pair of outlines."""
    chords = np.empty(len(at_left))
    for pair in range(len(at_left)):
        best = 2.0
        # The centres alone give a bound, with which the second pass skips most pairs of runs.
        for thorough in range(2):
            for a in range(left.firsts[at_left[pair]], left.firsts[at_left[pair] + 1]):
                if stopped(stop):
                    return chords
                for b in range(right.firsts[at_right[pair]], right.firsts[at_right[pair] + 1]):
                    centre = right.runs[b]
                    apart = _to_piece(left.vertices, left.runs[a], right.vertices, centre, centre)
                    best = min(best, apart)
                    if thorough and apart - left.radii[a] - right.radii[b] < best:
                        best = min(best, _to_run(left, a, right, b), _to_run(right, b, left, a))
        chords[pair] = best
    return chords


@lean
def _to_run(own: _Outlines, run: int, other: _Outlines, other_run: int) -> float:
    best = 2.0
    for vertex in range(own.runs[run], own.runs[run + 1]):
        for start in range(other.runs[other_run], other.runs[other_run + 1]):
            chord = _to_piece(own.vertices, vertex, other.vertices, start, other.ends[start])
            best = min(best, chord)
    return best


@lean
def _to_piece(points: Floats, point: int, vertices: Floats, start: int, end: int) -> float:
    """The chord from a point to the nearest point of the arc between two vertices."""
    along = length = middle = 0.0
    for axis in range(3):
        step = vertices[end, axis] - vertices[start, axis]
        along += step * (points[point, axis] - vertices[start, axis] - step / 2)
        middle += points[point, axis] * (vertices[start, axis] + step / 2)
        length += step * step
    # Where the ray to the point's projection on the arc's plane crosses the arc's own chord.
    share = 1.0 if along > 0 else 0.0
    if length > 0 and middle > 0:
        share = min(max(0.5 + along * (1 - length / 4) / (middle * length), 0.0), 1.0)
    scale = 1 / math.sqrt(1 - share * (1 - share) * length)
    squared = 0.0
    for axis in range(3):
        nearest = vertices[start, axis] + share * (vertices[end, axis] - vertices[start, axis])
        squared += (points[point, axis] - scale * nearest) ** 2
    return math.sqrt(squared)
