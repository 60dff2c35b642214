"""The count that a reader keeps of what it changed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """Something that a reader dropped, changed or could not read. It never names a person."""

    subject: str
    """The column or table concerned."""
    count: int
    text: str
    """Follows the count: "values outside the codebook were made missing"."""
