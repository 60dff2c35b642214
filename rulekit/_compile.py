"""The one way to compile a function with numba."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import is_jitted


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile ``function`` when it is first called, to run without the GIL.

    Use it bare, or with numba's ``options``. The machine code is kept beside the source, or else
    in the user's cache. Where neither can be written, each process compiles anew.
    """
    if function is None:
        return partial(kernel, **options)
    function.__qualname__ += f"_{_fingerprint(function)}"  # numba names its files after this
    compiled = njit(nogil=True, no_cfunc_wrapper=True, **options)(function)
    with suppress(RuntimeError):  # numba found no folder that it can write to
        compiled.enable_caching()
    return compiled


def _fingerprint(function: Callable[..., Any]) -> str:
    """Return a mark that changes with the function's file, and with the kernels that it imports.

    After an upgrade, numba alone would run old code from another file, or fail on an old class.
    """
    imported = sorted(
        each.__qualname__
        for each in function.__globals__.values()
        if is_jitted(each) and each.__module__ != function.__module__
    )
    source = Path(function.__code__.co_filename).read_bytes()
    return f"{zlib.crc32(source + str(imported).encode()):08x}"
