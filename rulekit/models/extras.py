"""The libraries of the ``studies`` extra, which a plain install does not bring."""

from importlib import import_module
from types import ModuleType

from rulekit.errors import InputError


def studies_module(name: str, purpose: str) -> ModuleType:
    """Import ``name``, or say how to install it."""
    try:
        return import_module(name)
    except ModuleNotFoundError:
        raise InputError(
            f"{purpose} needs {name.partition('.')[0]}, which is not installed. "
            'Run: pip install "rulekit-ad[studies]"'
        ) from None
