"""A time column of any type as whole ticks, and its times as text that SQL can cast back."""

from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.arrays import Array, Flags, Ints
from dmsql_udfs.runtime.arrow import to_numpy, validity

TICKS_PER_DAY = {"D": 1, "s": 86_400, "ms": 86_400 * 10**3, "us": 86_400 * 10**6}
TICKS_PER_DAY["ns"] = 86_400 * 10**9
UNITS = ("exact", "float", *TICKS_PER_DAY)

_FLOAT_DIGITS = 15
_INFINITE_DATE = 2**31 - 1
_INFINITE_TIMESTAMP = 2**63 - 1


class Clock(NamedTuple):
    """What the ticks of a time column mean.

    A time also has a *stamp*, 64 bits that give it back exactly: its ticks, or a float's bits.
    """

    unit: str
    """numpy's name for the tick of a date or timestamp; for a number, 'exact' or 'float'."""
    decimals: int = 0
    """A number is its ticks over ten to this power."""
    zoned: bool = False
    """Whether the type is TIMESTAMPTZ, whose ticks count in UTC."""

    @property
    def ticks_per_day(self) -> int:
        """0 for numbers."""
        return TICKS_PER_DAY.get(self.unit, 0)

    def ticks(self, stamps: Ints) -> Ints:
        """Times as whole numbers. Floats keep 15 digits, so that tenths are evenly spaced."""
        if self.unit != "float":
            return stamps
        return np.rint(stamps.view(np.float64) * 10.0**self.decimals).astype(np.int64)

    def stamps(self, ticks: Ints) -> Ints:
        """The inverse of `ticks`."""
        return (ticks / 10.0**self.decimals).view(np.int64) if self.unit == "float" else ticks

    def texts(self, stamps: Ints, local: Flags) -> list[str]:
        """Times as SQL writes them. Those marked `local` are on the session's wall clock."""
        if self.unit == "float":
            return [repr(number) for number in stamps.view(np.float64).tolist()]
        if self.unit == "exact":
            return [f"{Decimal(tick).scaleb(-self.decimals):f}" for tick in stamps.tolist()]
        texts = np.datetime_as_string(stamps.view(f"M8[{self.unit}]")).tolist()
        zones = np.where(self.zoned & ~local, "+00", "").tolist()
        return [_plain(text) + zone for text, zone in zip(texts, zones, strict=True)]


def read_times(column: pa.Array, label: str) -> tuple[Clock, Ints, Flags]:
    """The column's clock, its stamps, and which rows have a finite time."""
    kind, present = column.type, validity(column)
    if not present.any():
        return Clock("exact"), np.zeros(len(column), np.int64), present
    if pa.types.is_date32(kind):
        days = to_numpy(column).astype(np.int64)
        return Clock("D"), days, present & (np.abs(days) < _INFINITE_DATE)
    if pa.types.is_timestamp(kind):
        ticks = to_numpy(column)
        finite = (ticks < _INFINITE_TIMESTAMP) & (ticks > -_INFINITE_TIMESTAMP)
        return Clock(kind.unit, zoned=kind.tz is not None), ticks, present & finite
    if pa.types.is_floating(kind):
        return _read_floats(to_numpy(column).astype(np.float64), present)
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return Clock("exact"), to_numpy(column).astype(np.int64, copy=False), present
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        return _read_decimals(column, present, label)
    example = str(column.drop_null()[0])[:80]
    raise InputError(
        f"{label} must hold dates, timestamps or numbers, but holds '{example}'; "
        "cast it, or parse it with strptime"
    )


def _read_floats(numbers: Array, present: Flags) -> tuple[Clock, Ints, Flags]:
    present = present & np.isfinite(numbers)
    largest = np.abs(numbers[present]).max(initial=1e-250)
    decimals = _FLOAT_DIGITS - int(np.ceil(np.log10(largest)))
    # Whole numbers past 15 digits, such as microseconds since 1970, keep their last digits.
    return Clock("float", 0 if -3 <= decimals < 0 else decimals), numbers.view(np.int64), present


def _read_decimals(column: pa.Array, present: Flags, label: str) -> tuple[Clock, Ints, Flags]:
    decimals = getattr(column.type, "scale", 0)
    wide = column.cast(pa.decimal128(38, decimals))
    words = np.frombuffer(wide.buffers()[1], np.int64, 2 * len(wide), 16 * wide.offset)
    low, high = words[::2].copy(), words[1::2]
    if (high != low >> 63)[present].any():
        raise InputError(f"{label} holds numbers of more than 18 digits; cast it to DOUBLE")
    return Clock("exact", decimals), low, present


def _plain(text: str) -> str:
    whole, _, fraction = text.replace("T", " ").partition(".")
    return f"{whole}.{fraction.rstrip('0')}".rstrip(".")
