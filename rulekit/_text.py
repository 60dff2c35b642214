"""Numbers as text. What is undefined says so, and rounding never claims 0% or 100%."""

from collections.abc import Iterable

UNDEFINED = "undefined"
_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], " ")


def percent(share: float | None, digits: int = 0) -> str:
    if share is None:
        return UNDEFINED
    least = 10.0**-digits
    if 0 < 100 * share <= least / 2:
        return f"<{least:.{digits}f}%"
    if 100 - least / 2 <= 100 * share < 100 - 1e-9:
        return f">{100 - least:.{digits}f}%"
    return f"{share:z.{digits}%}"


def plural(n: int, noun: str, nouns: str | None = None) -> str:
    """Return "1 fold" or "3 folds"."""
    return f"{n:,} {noun if n == 1 else nouns or noun + 's'}"


def printable(text: str) -> str:
    """Make each control character a space: a terminal would obey it, and XML cannot hold it."""
    return text.translate(_CONTROLS)


def in_series(phrases: Iterable[str]) -> str:
    """Return "a, b and c", with no phrase twice."""
    *most, last = dict.fromkeys(phrases) or [""]
    return f"{', '.join(most)} and {last}" if most else last
