"""A check on how much memory a piece of work takes."""

import tracemalloc
from contextlib import contextmanager


@contextmanager
def peak_memory_under(limit):
    """Fail unless the block holds fewer bytes than this at every moment."""
    tracemalloc.start()
    try:
        yield
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < limit, f"{peak:,} bytes at the peak, and the limit is {limit:,}"
