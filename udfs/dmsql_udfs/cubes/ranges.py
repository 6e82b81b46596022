"""Round ranges of numbers. Each includes its lower end and not its upper.

Step 0 is a width of 1, and the steps go 1, 2, 5, 10, 20 up and 0.5, 0.2, 0.1 down.
"""

import math
from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from dmsql_udfs.runtime.arrays import Floats, Ints

_LAST_STEP = 900
_POWERS = np.array([float(f"1e{exponent}") for exponent in range(-323, 309)])


def width(step: int) -> Decimal:
    """The width of a step's ranges."""
    return Decimal((1, 2, 5)[step % 3]).scaleb(step // 3)


def fraction(step: int) -> tuple[float, float]:
    """The width as a whole numerator and denominator, so that bounds such as 0.3 come out exact."""
    numerator, denominator = width(step).as_integer_ratio()
    return float(numerator), float(denominator)


def common_step(step: int) -> int:
    """The widest step whose ranges fit inside those of this step and of every wider one."""
    return step - (step % 3 == 1)


def range_numbers(values: Floats, step: int) -> Floats:
    """For each value, its range's lower end in widths."""
    numerator, denominator = fraction(step)
    nearest = np.floor(values * denominator / numerator + 0.5)
    numbers: Floats = nearest - (nearest * numerator / denominator > values)
    return numbers


def steps(values: Floats, most_ranges: int) -> Iterator[int]:
    """The steps that span the values with at most `most_ranges`, until one range holds any."""
    if not len(values) or not (reach := np.abs(values).max()):
        return
    ends = np.array([values.min(), values.max()])
    half_span = max(ends[1] / 2 - ends[0] / 2, reach * 1e-15, 1e-300)
    first = 3 * math.floor(math.log10(half_span) - math.log10(most_ranges))
    for step in range(max(first, -_LAST_STEP), _LAST_STEP):
        low, high = range_numbers(ends, step)
        if high - low < most_ranges:
            yield step
        if width(step) > reach:
            return


def exponents(values: Floats) -> Ints:
    """For each value, the `e` of its range: from 10^e to 10^(e+1), or the negative of that."""
    above = np.searchsorted(_POWERS, values, "right")
    below = np.searchsorted(_POWERS, -values, "left")
    return np.maximum(above, below) - 324


def range_label(number: float, step: int) -> str:
    """As '[20, 40)'."""
    return _label(int(number) * width(step), (int(number) + 1) * width(step))


def magnitude_label(signed_height: float, floor: int) -> str:
    """As '[100, 1000)'. Height 1 is the range from 0 to 10^floor, and 2 the next one up."""
    height = int(abs(signed_height))
    far = Decimal(1).scaleb(floor + height - 1)
    near = far.scaleb(-1) if height > 1 else Decimal(0)
    return _label(near, far) if signed_height > 0 else _label(-far, -near)


def as_text(number: Decimal) -> str:
    """In plain digits, unless there would be very many."""
    return format(number.normalize(), "f" if abs(number.adjusted()) < 20 or not number else "e")


def _label(low: Decimal, high: Decimal) -> str:
    return f"[{as_text(low)}, {as_text(high)})"
