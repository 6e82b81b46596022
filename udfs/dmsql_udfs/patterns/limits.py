"""How many patterns a search may find."""

from dmsql_udfs.errors import InputError
from dmsql_udfs.runtime.job import Job

_ADVICE = "raise min_support or min_count, set max_length"
_BYTES_PER_PATTERN = 64
_BYTES_PER_ITEM = 12


def most_patterns(job: Job, limit: int) -> int:
    """The number past which `check_patterns` is sure to refuse."""
    return min(limit, job.memory_limit // _BYTES_PER_PATTERN)


def check_patterns(job: Job, limit: int, count: int, item_count: int, noun: str) -> None:
    """Refuse more than `limit` patterns, or more than fit in memory."""
    if count > limit:
        raise InputError(f"there are more than {limit} {noun}; {_ADVICE}, or raise max_rows")
    size = int(count) * _BYTES_PER_PATTERN + int(item_count) * _BYTES_PER_ITEM
    job.reserve(size, f"keeping {count} or more {noun}", _ADVICE)
