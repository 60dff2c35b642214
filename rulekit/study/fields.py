"""How a result's fields appear in its JSON."""

from types import MappingProxyType

INLINE = MappingProxyType({"json": "inline"})
"""The value's own fields stand in its place."""
OMITTED = MappingProxyType({"json": "omitted"})
"""Saved in a file of its own, or not at all."""
