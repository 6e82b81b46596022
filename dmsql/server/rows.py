"""A result on its way to the client, held a batch at a time."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack

import duckdb
import pyarrow as pa

from dmsql.server.encoding import Column, data_rows, projection
from dmsql.server.errors import OVER_LIMIT, ClientError

_READ_ROWS = 2048
_BATCH_BYTES = 2**19
MAX_SPOOL_BYTES = 8 * 2**30


class Rows:
    """Streams a relation as DataRow messages.

    A DuckDB connection has one open result, so before it runs anything else, `spool` must move the
    rest of this one to a temporary file.
    """

    def __init__(
        self,
        relation: duckdb.DuckDBPyRelation,
        columns: Sequence[Column],
        check_stopped: Callable[[], None],
    ) -> None:
        self._check_stopped = check_stopped
        self._held = ExitStack()
        reader = relation.project(projection(columns)).to_arrow_reader(_READ_ROWS)
        self._held.callback(reader.close)
        self._batches: Iterator[pa.Array] = (data_rows(batch, columns) for batch in _evened(reader))
        self._left_over: pa.Array = None

    def take(self, limit: int | None) -> Iterator[pa.Array]:
        """The next `limit` rows, or all that are left, in pieces."""
        while limit is None or limit > 0:
            self._check_stopped()
            batch = self._left_over if self._left_over else next(self._batches, None)
            if batch is None:
                self.close()
                return
            count = len(batch) if limit is None else min(limit, len(batch))
            self._left_over = batch[count:]
            limit = None if limit is None else limit - count
            yield batch[:count]

    def spool(self) -> None:
        """Free the connection, keeping the rows that are left."""
        schema = pa.schema([("message", pa.large_binary())])
        try:
            with ExitStack() as stack:
                file = stack.enter_context(tempfile.TemporaryFile())
                with pa.ipc.new_stream(file, schema) as writer:
                    for batch in self.take(None):
                        writer.write_batch(pa.RecordBatch.from_arrays([batch], schema=schema))
                        _check_size(file.tell())
                file.seek(0)
                self._batches = (batch[0] for batch in pa.ipc.open_stream(file))
                self._held = stack.pop_all()
        except Exception:
            self.close()
            self._batches = _lost()
            raise

    def close(self) -> None:
        """Drop the rows that are left."""
        self._held.close()
        self._batches, self._left_over = iter(()), None


def _evened(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Narrow rows are encoded faster in larger batches, and wide ones need less memory in small."""
    held, size = [], 0
    for batch in batches:
        batch_size = batch.get_total_buffer_size()
        step = max(1, len(batch) * 2 * _BATCH_BYTES // max(1, batch_size))
        for start in range(0, len(batch), step):
            held.append(batch[start : start + step])
            size += batch_size * len(held[-1]) // len(batch)
            if size >= _BATCH_BYTES:
                yield pa.concat_batches(held)
                held, size = [], 0
    if held:
        yield pa.concat_batches(held)


def _check_size(spooled: int) -> None:
    if spooled > MAX_SPOOL_BYTES:
        raise ClientError(
            OVER_LIMIT,
            f"an unfinished result has more than {MAX_SPOOL_BYTES / 2**30:g} GB of rows left",
            "Read it to its end, or close it, before running another statement.",
        )


def _lost() -> Iterator[pa.Array]:
    """What is left of a result that could not be spooled must not look like its end."""

    def fail() -> pa.Array:
        raise ClientError("55000", "the rest of this result was lost to an earlier error")

    return iter(fail, None)
