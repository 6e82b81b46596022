"""Numbers for an attribute's levels, which ascend as it climbs and don't depend on the data.

The coarsest column of an attribute is `TOP`, and its finer columns lie below. Above it come a
date's units, a number's widths, or a lookup table's levels from 0.
"""

TOP = -1
DAY, MONTH, QUARTER, YEAR = range(4)
WIDTH_OF_ONE = 1000
REMOVED = 10_000
