"""Descriptors of whole images, for search by content.

Colour is the joint histogram of Swain and Ballard (1991). Texture is measured on the grey image,
the mean of the bands: its spread, the steps between neighbours, and the structure tensor of its
gradients (Bigun and Granlund, 1987), taken over each 2 x 2 block of cells.
"""

from typing import NamedTuple

import numpy as np

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Floats, Ints, offsets_of
from dmsql_udfs.runtime.compiled import kernel
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.runtime.lean import lean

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
    count = len(offsets) - 1
    job.reserve(32 * count * bins**bands + 24 * len(x), "describing the images")
    sums = _Sums(np.zeros((count, bins**bands)), np.zeros((count, bands)), np.zeros((count, 6)))
    starts, cells = offsets[:-1], np.diff(offsets)
    width, height = (
        np.maximum.reduceat(axis, starts) - np.minimum.reduceat(axis, starts) + 1 for axis in (x, y)
    )
    order = _row_order(x, y, offsets, width, height)

    def add_up(first: int, stop: int) -> None:
        _add_colours(values, order, offsets, first, stop, bins, low, high - low, sums)
        repeat = _add_texture(x, y, values, order, offsets, first, stop, sums)
        if repeat >= 0:
            raise InputError(
                f"two rows have x = {x[repeat]} and y = {y[repeat]}; "
                "for several images, give partition_by"
            )

    job.group_blocks(add_up, offsets, _BLOCK)
    spread, steps, step_count, xx, yy, xy = sums.texture.T
    # Grey was summed over the bands, and is reported on a scale from 0 to 1.
    scale = bands * (high - low)
    contrast = np.sqrt(spread / cells) / scale
    roughness = np.sqrt(steps / np.maximum(step_count, 1)) / scale
    # The doubled angle of the lines of equal grey, so that 0 and 180 degrees are one direction.
    energy = np.maximum(xx + yy, 1e-20 * scale**2)
    cosine, sine = (yy - xx) / energy, 2 * xy / energy
    directionality = np.hypot(cosine, sine)
    degrees = np.round(np.degrees(np.arctan2(sine, cosine)) / 2, 9) % 180
    histogram = sums.colours / cells[:, np.newaxis]
    return ImageFeatures(
        width,
        height,
        cells,
        sums.bands / cells[:, np.newaxis],
        histogram,
        contrast,
        roughness,
        np.where(directionality > 1e-9, degrees, np.nan),
        directionality,
        np.column_stack([np.sqrt(histogram), 2 * contrast, roughness, cosine / 2, sine / 2]),
    )


class _Sums(NamedTuple):
    """A row for each image."""

    colours: Floats
    bands: Floats
    texture: Floats
    """Squared deviations, squared steps and their number, and the tensor's xx, yy and xy."""


def _row_order(x: Ints, y: Ints, offsets: Ints, width: Ints, height: Ints) -> Ints:
    """The order of the cells by image, row and column."""
    if width.astype(np.float64) @ height >= 2**62:
        raise InputError("the cells lie too far apart; x and y must count cells")
    sizes, starts = np.diff(offsets), offsets[:-1]
    keys = y - np.repeat(np.minimum.reduceat(y, starts), sizes)
    keys *= np.repeat(width, sizes)
    keys += x
    keys += np.repeat(offsets_of(width * height)[:-1] - np.minimum.reduceat(x, starts), sizes)
    return np.argsort(keys, kind="stable")


@kernel
def _add_colours(
    values: Floats,
    order: Ints,
    offsets: Ints,
    first: int,
    stop: int,
    bins: int,
    low: float,
    span: float,
    sums: _Sums,
) -> None:
    for image in range(first, stop):
        for place in range(offsets[image], offsets[image + 1]):
            colour = 0
            for band in range(values.shape[1]):
                value = values[order[place], band]
                sums.bands[image, band] += value
                colour = colour * bins + min(int((value - low) * bins / span), bins - 1)
            sums.colours[image, colour] += 1


@kernel
def _add_texture(
    x: Ints, y: Ints, values: Floats, order: Ints, offsets: Ints, first: int, stop: int, sums: _Sums
) -> int:
    """Returns a cell that shares its place with another, or -1."""
    for image in range(first, stop):
        end, total = offsets[image + 1], sums.texture[image]
        mean = _grey(sums.bands, image) / (end - offsets[image])
        # The first cell that is not before the one below this one.
        under = offsets[image]
        for place in range(offsets[image], end):
            cell, after = order[place], order[min(place + 1, end - 1)]
            if after != cell and (y[after], x[after]) == (y[cell], x[cell]):
                return int(cell)
            while under < end - 1 and (y[order[under]], x[order[under]]) < (y[cell] + 1, x[cell]):
                under += 1
            below, across = order[under], order[min(under + 1, end - 1)]
            has_right = (y[after], x[after]) == (y[cell], x[cell] + 1)
            has_below = (y[below], x[below]) == (y[cell] + 1, x[cell])
            own = _grey(values, cell)
            right, down = _grey(values, after) - own, _grey(values, below) - own
            total[0] += (own - mean) ** 2
            total[1] += has_right * right**2 + has_below * down**2
            total[2] += has_right + has_below
            if has_right and has_below and (y[across], x[across]) == (y[cell] + 1, x[cell] + 1):
                diagonal = _grey(values, across) - own
                dx, dy = diagonal + right - down, diagonal + down - right
                total[3] += dx * dx
                total[4] += dy * dy
                total[5] += dx * dy
    return -1


@lean
def _grey(values: Floats, cell: int) -> float:
    total = 0.0
    for band in range(values.shape[1]):
        total += values[cell, band]
    return total
