"""What the declarations of the clustering functions have in common."""

from dmsql.engine import parameters as p
from dmsql.engine.declaration import Output
from dmsql.engine.result import Result
from dmsql_udfs.errors import InputError

K = p.integer("k", "How many clusters to find.")
CLUSTER = Output("cluster", "INTEGER", "The row's cluster, from 0, largest first.")
LABELS = Result(cluster="INTEGER")


def check_sample_size(sample_size: int, k: int) -> None:
    """Refuse a sample that can't hold `k` clusters."""
    if sample_size < k:
        raise InputError(f"sample_size must be at least k = {k}; got {sample_size}")
