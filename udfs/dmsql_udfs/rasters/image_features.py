"""Descriptors of whole images, for search by content.

Colour is the joint histogram of Swain and Ballard (1991). Texture is measured on the grey image,
the mean of the bands: its spread, the steps between neighbours, and the structure tensor of its
gradients (Bigun and Granlund, 1987), taken over each 2 x 2 block of cells.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Array, Floats, Ints, owners_of
from dmsql_udfs.runtime.job import Job

MAX_COLOURS = 4096

_USUAL_COLOURS = 64
_BLOCK = 1 << 18


class ImageFeatures(NamedTuple):
    """A value, or a row of them, for each image."""

    width: Ints
    height: Ints
    cells: Ints
    mean: Floats
    histogram: Floats
    contrast: Floats
    roughness: Floats
    orientation: Floats
    """NaN where no direction stands out."""
    directionality: Floats
    features: Floats


def image_features(
    x: Ints,
    y: Ints,
    values: Floats,
    offsets: Ints,
    bins: int | None,
    extent: tuple[float, float],
    job: Job,
) -> ImageFeatures:
    """Describe each image. Image `i` has the cells from `offsets[i]` on, and at least one."""
    (low, high), bands = extent, values.shape[1]
    bins = bins or max(int(_USUAL_COLOURS ** (1 / bands) + 1e-9), 2)
    if bins**bands > MAX_COLOURS:
        raise InputError(
            f"{bins} bins for each of {bands} bands make more than {MAX_COLOURS} colours; "
            "give fewer bins or bands"
        )
    if values.min() < low or values.max() > high:
        raise InputError(
            f"the bands run from {values.min():g} to {values.max():g}, outside low = {low:g} "
            f"and high = {high:g}; give the range that such images can have"
        )
    job.reserve(32 * len(offsets) * bins**bands + 100 * len(x), "describing the images")

    def describe(first: int, stop: int) -> ImageFeatures:
        cells = slice(offsets[first], offsets[stop])
        own = offsets[first : stop + 1] - offsets[first]
        return _described(x[cells], y[cells], values[cells], own, bins, extent)

    parts = job.group_blocks(describe, offsets, _BLOCK)
    return ImageFeatures(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _described(
    x: Ints, y: Ints, values: Floats, offsets: Ints, bins: int, extent: tuple[float, float]
) -> ImageFeatures:
    starts, cells, images = offsets[:-1], np.diff(offsets), owners_of(offsets).astype(np.int64)
    (low, high), bands = extent, values.shape[1]
    levels = np.minimum((values - low) * bins / (high - low), bins - 1).astype(np.int64)
    colours = images * bins**bands + levels @ bins ** np.arange(bands)[::-1]
    histogram = np.bincount(colours, minlength=len(cells) * bins**bands).reshape(len(cells), -1)
    histogram = histogram / cells[:, np.newaxis]

    left, top = np.minimum.reduceat(x, starts), np.minimum.reduceat(y, starts)
    width = np.maximum.reduceat(x, starts) - left + 1
    height = np.maximum.reduceat(y, starts) - top + 1
    # A spare column and row keep one image's cells from being neighbours of another's.
    if ((width + 1.0) * (height + 1.0)).sum() >= 2**62:
        raise InputError("the cells lie too far apart; x and y must count cells")
    areas = (width + 1) * (height + 1)
    stride = (width + 1)[images]
    keys = (np.cumsum(areas) - areas)[images] + (y - top[images]) * stride + x - left[images]
    order = np.argsort(keys, kind="stable")
    keys, grey = keys[order], ((values.mean(axis=1) - low) / (high - low))[order]
    if len(repeats := order[1:][keys[1:] == keys[:-1]]):
        raise InputError(
            f"two rows have x = {x[repeats[0]]} and y = {y[repeats[0]]}; "
            "for several images, give partition_by"
        )

    def neighbour(step: Ints | int) -> Floats:
        places = np.minimum(np.searchsorted(keys, keys + step), len(keys) - 1)
        return np.where(keys[places] == keys + step, grey[places], np.nan)

    def average(*samples: Array) -> Floats:
        """For each image, the mean of the samples that aren't NaN, or 0."""
        total = sum(np.add.reduceat(np.nan_to_num(each), starts) for each in samples)
        count = sum(np.add.reduceat(~np.isnan(each), starts) for each in samples)
        means: Floats = total / np.maximum(count, 1)
        return means

    right, below, across = neighbour(1), neighbour(stride), neighbour(stride + 1)
    contrast = np.sqrt(average((grey - average(grey)[images]) ** 2))
    roughness = np.sqrt(average((right - grey) ** 2, (below - grey) ** 2))
    dx, dy = (right - grey) + (across - below), (below - grey) + (across - right)
    # The doubled angle of the lines of equal grey, so that 0 and 180 degrees are one direction.
    energy = np.maximum(average(dx * dx + dy * dy), 1e-20)
    cosine, sine = average(dy * dy - dx * dx) / energy, average(2 * dx * dy) / energy
    directionality = np.hypot(cosine, sine)
    degrees = np.round(np.degrees(np.arctan2(sine, cosine)) / 2, 9) % 180
    return ImageFeatures(
        width,
        height,
        cells,
        np.add.reduceat(values, starts) / cells[:, np.newaxis],
        histogram,
        contrast,
        roughness,
        np.where(directionality > 1e-9, degrees, np.nan),
        directionality,
        np.column_stack([np.sqrt(histogram), 2 * contrast, roughness, cosine / 2, sine / 2]),
    )
