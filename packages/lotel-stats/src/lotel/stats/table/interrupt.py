"""Let Ctrl-C end a query."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb


@contextmanager
def interruptible(db: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """DuckDB turns Ctrl-C into a RuntimeError, and leaves its threads working until they are told to stop."""
    try:
        yield
    except RuntimeError as error:
        if str(error) != "Query interrupted":
            raise
        db.interrupt()
        raise KeyboardInterrupt from None
