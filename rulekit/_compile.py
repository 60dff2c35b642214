"""The one way to compile a function with numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from numba import njit


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile ``function`` when it is first called, to run without the GIL.

    Use it bare, or with numba's ``options``. The machine code is kept beside the source, or else
    in the user's cache. Where neither can be written, each process compiles anew.
    """
    if function is None:
        return partial(kernel, **options)
    compiled = njit(nogil=True, no_cfunc_wrapper=True, **options)(function)
    with suppress(RuntimeError):  # numba found no folder that it can write to
        compiled.enable_caching()
    return compiled
