"""Linear algebra on one thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (so that its BLAS is among the pools)
from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A threaded BLAS is slower on small arrays, and its sums depend on the number of threads."""
    with _pools().limit(limits=1, user_api="blas"):
        yield
