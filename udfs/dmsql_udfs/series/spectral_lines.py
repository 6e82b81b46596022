"""The sinusoids that stand out from the noise of a series.

The strongest significant peak of the periodogram is fitted and taken out, over and over, as in
CLEAN (Roberts, Lehár and Dreher 1987). A peak is judged against the median of the frequencies on
both sides of it (Rohling 1983), so noise of any smooth spectrum, a random walk's too, gives none.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dmsql_udfs.runtime.arrays import Array, Flags, Floats, Ints
from dmsql_udfs.runtime.compiled import kernel, stopped
from dmsql_udfs.runtime.job import Job
from dmsql_udfs.series.seasons import LONGEST, find_seasons

FEWEST_CYCLES = 3
SHORTEST = 12

_MOST_LINES = 64
_FALSE_ALARMS = 0.01
_REACH = 32
"""Frequencies on each side that show the level of the noise."""
_TAPERED = 0.05
_WEAKEST = 1e-3
"""A line's least share of the strongest line's variance."""
_PADDING = 2
_MOST_ALTERNATING = -0.8


class Lines(NamedTuple):
    """A row for each series, with zeros after its last line."""

    cycles: Array
    """How often each line repeats in the series."""
    shares: Array
    """Its share of the variance around the linear trend."""


def find_lines(series: Array, job: Job) -> Lines:
    """The lines of each row of a matrix, which is overwritten."""
    count, length = series.shape
    series -= series[:, :1].copy()
    # Rounding leaves a ripple on a straight line, which is no period.
    floors = 1e-20 * np.square(series).mean(axis=1)
    for row in series:
        _remove_line(row)
    variances = np.square(series).mean(axis=1)
    edge = np.minimum(np.arange(length) + 0.5, length - 0.5 - np.arange(length)) / length
    taper = np.sin(np.minimum(edge / _TAPERED, 1) * np.pi / 2) ** 2
    waves, sizes = np.zeros((count, _MOST_LINES, 3)), np.zeros(count, np.int64)
    active = np.flatnonzero(variances > floors)
    cosines = np.cos(np.linspace(0, np.pi, _PADDING * length // 2 + 1))
    for size in range(_MOST_LINES):
        if not len(active):
            break
        job.check()
        spectra = np.fft.rfft(series[active] * taper, _PADDING * length)
        powers = _levelled(np.ascontiguousarray(spectra.real**2 + spectra.imag**2), cosines)
        _take_out_peaks(series, active, powers, _thresholds(length), waves, sizes)
        active = active[sizes[active] > size]
    for row in np.flatnonzero(sizes).tolist():
        _polish(series[row], waves[row], sizes[row], job.stop)
    job.check()
    _add_seasons(series, variances > floors, waves, sizes)
    cycles = waves[:, :, 0] * length / (2 * np.pi)
    energies = np.square(waves[:, :, 1:]).sum(axis=2) / np.where(waves[:, :, 0] == np.pi, 1, 2)
    return Lines(cycles, energies / np.maximum(variances, 1e-300)[:, np.newaxis])


def _levelled(powers: Array, cosines: Floats) -> Array:
    """Spectra without the rise towards short periods that alternating noise has.

    A peak there has neighbours on one side only, so the rise alone would pass for one.
    """
    correlations = np.clip(powers @ cosines / (powers.sum(axis=1) + 1e-300), _MOST_ALTERNATING, 0)
    for power, correlation in zip(powers, correlations.tolist(), strict=True):
        if correlation:
            power *= 1 + correlation**2 - 2 * correlation * cosines
    return powers


def _add_seasons(residuals: Array, varies: Flags, waves: Array, sizes: Ints) -> None:
    """Add the harmonics of each season that only shows as a whole."""
    with np.errstate(divide="ignore"):
        steps = np.minimum(2 * np.pi / waves[:, 0, 0], LONGEST + 1)
    # The strongest line may be any harmonic, as 2.4 is of 12.
    multiples = steps[:, np.newaxis] * np.arange(1, 6)
    slips = np.abs(1 - np.rint(multiples) / multiples) * residuals.shape[1] / steps[:, np.newaxis]
    is_whole = slips < 1 / 3
    first = np.rint(multiples[np.arange(len(steps)), is_whole.argmax(axis=1)])
    known = np.where(is_whole.any(axis=1), first, 0).astype(np.int64)
    seasons = find_seasons(residuals, known, FEWEST_CYCLES) * varies
    for row in np.flatnonzero(seasons).tolist():
        sizes[row] = _take_out_harmonics(residuals[row], seasons[row], waves[row], sizes[row])


@kernel
def _take_out_harmonics(residual: Floats, period: int, waves: Array, size: int) -> int:
    """Add a wave for each harmonic of a period, and return how many waves there are then."""
    least = _WEAKEST * (waves[0, 1] ** 2 + waves[0, 2] ** 2)
    for order in range(1, period // 2 + 1):
        frequency = np.pi * (2 * order / period)
        cosine, sine, _, _ = _project(residual, frequency)
        if size < len(waves) and cosine**2 + sine**2 > least:
            waves[size, 0], waves[size, 1], waves[size, 2] = frequency, cosine, sine
            _add_wave(residual, waves[size], -1.0)
            size += 1
    return size


@lru_cache(maxsize=256)
def _thresholds(length: int) -> Floats:
    """By the number of neighbours on each side, the multiple of their median that marks a peak.

    Periodogram values are exponential, so noise passes `t` times the `k`-th smallest of `n` others
    with probability `Π (n - i) / (n - i + t)` over `i < k`.
    """
    reach = np.arange(_REACH + 1)[:, np.newaxis]
    ranks = np.arange(_REACH + 1)
    remaining = np.maximum(2 * reach - ranks, 1)
    # Long periods have few neighbours, so they get half of the false alarms to themselves.
    rivals = np.where(reach[:, 0] < _REACH, min(length / 2, _REACH), length / 2)
    wanted = np.log(_FALSE_ALARMS / (2 * _PADDING * rivals))
    low, high = np.ones(_REACH + 1), np.full(_REACH + 1, 1e9)
    for _ in range(16):
        middle = np.sqrt(low * high)
        terms = -np.log1p(middle[:, np.newaxis] / remaining)
        too_low = np.where(ranks < reach, terms, 0).sum(axis=1) > wanted
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return high


@kernel
def _take_out_peaks(
    series: Array, active: Ints, powers: Array, thresholds: Floats, waves: Array, sizes: Ints
) -> None:
    """Add a wave (angular frequency, cosine, sine) to each active series that has a peak left."""
    for index in range(len(active)):
        row = active[index]
        peak = _strongest_peak(powers[index], thresholds)
        if peak:
            wave, strongest = waves[row, sizes[row]], waves[row, 0]
            wave[0] = np.pi * (peak / (powers.shape[1] - 1))
            for _ in range(3):
                _refit(series[row], wave)
            _remove_line(series[row])
            if wave[1] ** 2 + wave[2] ** 2 > _WEAKEST * (strongest[1] ** 2 + strongest[2] ** 2):
                sizes[row] += 1
            else:
                _add_wave(series[row], wave, 1.0)
                _remove_line(series[row])
                wave[0] = wave[1] = wave[2] = 0.0


@kernel
def _strongest_peak(power: Floats, thresholds: Floats) -> int:
    last, peak, highest = len(power) - 1, 0, 0.0
    # Neighbours from over a third of the spectrum would say little about the noise at one place.
    frequencies = last // _PADDING
    widest = min(_REACH, (frequencies - 1) // 2, max(frequencies // 6, 8))
    for at in range(FEWEST_CYCLES * _PADDING, last + 1):
        # The shortest period has a cosine alone, whose power has a heavier tail.
        own = power[at] / 2 if at == last else power[at]
        if own <= highest or power[at] < max(power[at - 1], power[min(at + 1, last)]):
            continue
        reach = min(at // _PADDING - 1, widest)
        # Spectra level off at the shortest periods, where neighbours all come from below.
        centre = at - max(reach - (last - at) // _PADDING, 0) * _PADDING
        beaten = 0
        for other in range(centre - reach * _PADDING, centre + reach * _PADDING + 1, _PADDING):
            beaten += own > thresholds[reach] * power[other]
        if beaten >= reach:
            peak, highest = at, own
    return peak


@kernel
def _polish(residual: Floats, waves: Array, size: int, flag: Array) -> None:
    """Fit each wave again, now that the others and the trend no longer pull at it."""
    for _ in range(3):
        for line in range(size):
            if stopped(flag):
                return
            _refit(residual, waves[line])
        _remove_line(residual)


@kernel
def _refit(residual: Floats, wave: Floats) -> None:
    """Put a wave back, move its frequency by one Gauss-Newton step, then fit and take it out."""
    length = len(residual)
    middle = (length - 1) / 2
    _add_wave(residual, wave, 1.0)
    _, _, cosine_drift, sine_drift = _project(residual, wave[0])
    energy = wave[1] ** 2 + wave[2] ** 2
    if np.pi - wave[0] < np.pi / (2 * length):
        wave[0] = np.pi
    elif energy > 0:
        move = (cosine_drift * wave[2] - sine_drift * wave[1]) / energy
        wave[0] = min(wave[0] + max(min(move, 0.5 / middle), -0.5 / middle), np.pi)
    wave[1], wave[2], _, _ = _project(residual, wave[0])
    _add_wave(residual, wave, -1.0)


@kernel
def _project(values: Floats, frequency: float) -> tuple[float, float, float, float]:
    """The amplitudes of a cosine and sine about the middle, and how fast what they leave drifts."""
    middle = (len(values) - 1) / 2
    turn, phase = np.exp(1j * frequency), np.exp(-1j * frequency * middle)
    plain = timed = 0j
    cosines = timed_cosines = timed_squares = mixed = 0.0
    for step in range(len(values)):
        time = step - middle
        plain += values[step] * phase
        timed += values[step] * time * phase
        cosines += phase.real**2
        timed_cosines += (time * phase.real) ** 2
        timed_squares += time**2
        mixed += time * phase.real * phase.imag
        phase *= turn
    cosine, sine = plain.real / max(cosines, 1.0), plain.imag / max(len(values) - cosines, 1.0)
    cosine_drift = (timed.real - sine * mixed) / max(timed_cosines, 1.0)
    sine_drift = (timed.imag - cosine * mixed) / max(timed_squares - timed_cosines, 1.0)
    return cosine, sine, cosine_drift, sine_drift


@kernel
def _add_wave(values: Floats, wave: Floats, sign: float) -> None:
    turn, phase = np.exp(1j * wave[0]), np.exp(-1j * wave[0] * (len(values) - 1) / 2)
    for step in range(len(values)):
        values[step] += sign * (wave[1] * phase.real + wave[2] * phase.imag)
        phase *= turn


@kernel
def _remove_line(values: Floats) -> None:
    length = float(len(values))
    middle, mean, slope = (length - 1) / 2, 0.0, 0.0
    for step in range(len(values)):
        mean += values[step] / length
        slope += values[step] * (step - middle) * 12 / (length**3 - length)
    for step in range(len(values)):
        values[step] -= mean + slope * (step - middle)
