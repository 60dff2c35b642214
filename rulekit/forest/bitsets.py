"""Sets of rows as 64-bit words, so that counting is AND and popcount."""

from typing import Any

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


@intrinsic
def popcount(typing_context: Any, word: Any) -> Any:
    """Count the set bits of a word. Only compiled code can call it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate
