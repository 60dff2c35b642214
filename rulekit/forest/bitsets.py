"""Sets of rows as 64-bit words, so that counting is AND and popcount."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray


def pack(members: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """Pack the last axis into words: row ``i`` is bit ``i % 64`` of word ``i // 64``."""
    n_rows = members.shape[-1]
    octets = np.zeros((*members.shape[:-1], -(-n_rows // 64) * 8), dtype=np.uint8)
    octets[..., : -(-n_rows // 8)] = np.packbits(members, axis=-1, bitorder="little")
    return octets.view("<u8")


def _popcount(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


popcount = cast("Callable[[Any], int]", intrinsic(_popcount))
"""Count the set bits of a word. Only compiled code can call it."""
