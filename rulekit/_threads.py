"""What threads share, and so must take care over: the BLAS and NumPy's global generator."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import scipy.linalg  # noqa: F401  (so that its BLAS is among the pools)
from threadpoolctl import ThreadpoolController

_pools = cache(ThreadpoolController)
_global_generator = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """A threaded BLAS is slower on small arrays, and its sums depend on the number of threads."""
    with _pools().limit(limits=1, user_api="blas"):
        yield


@contextmanager
def global_seed(seed: int) -> Iterator[None]:
    """Seed NumPy's global generator, which imodels and shap draw from, and put it back after."""
    with _global_generator:
        state = np.random.get_state()
        np.random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(state)
