"""How functions are compiled with numba."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import register_jitable

_MARK = "_crc_"


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile ``function`` when it is first called, to run without the GIL.

    Use it bare, or with numba's ``options``. The machine code is kept beside the source, or else
    in the user's cache. Where neither can be written, each process compiles anew.
    """
    if function is None:
        return partial(kernel, **options)
    options = {"nogil": True, "no_cfunc_wrapper": True} | options
    compiled = njit(**options)(_marked(function))
    with suppress(RuntimeError):  # numba found no folder that it can write to
        compiled.enable_caching()
    return compiled


def inner(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Let kernels call ``function``, which must allocate no array. From Python it runs as Python.

    With no wrapper for Python and no counting of references, it compiles and runs much faster.
    """
    if function is None:
        return partial(inner, **options)
    return register_jitable(_nrt=False, **options)(_marked(function))


def _marked(function: Callable[..., Any]) -> Callable[..., Any]:
    """Put a checksum of its file, and of the compiled code imported there, in a function's name.

    numba names its cache after that. After an upgrade it would otherwise run old code from
    another file, or fail on a class that is gone.
    """
    imported = sorted(
        each.__qualname__
        for each in function.__globals__.values()
        if callable(each) and _MARK in getattr(each, "__qualname__", "")
        if each.__module__ != function.__module__
    )
    source = Path(function.__code__.co_filename).read_bytes()
    function.__qualname__ += f"{_MARK}{zlib.crc32(source + str(imported).encode()):08x}"
    return function
