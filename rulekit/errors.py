"""The error that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches

_MOST_LISTED = 15


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and never a participant.

    A setting is named in backticks, which the command line rewords as its option.

    Examples
    --------
    >>> import rulekit
    >>> rulekit.load_settings(seed=0.5)
    Traceback (most recent call last):
    rulekit.errors.InputError: The setting seed cannot be 0.5. ...
    """


class NotEnoughData(InputError):
    """A sound question that these data cannot answer. A whole study goes on without it."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a mistyped name, with the nearest known one or the choices."""
    by_lower = {choice.lower(): choice for choice in known}
    message = f"Unknown {what} {name!r}."
    if close := get_close_matches(name.lower(), by_lower, n=1):
        message += f" Did you mean {by_lower[close[0]]!r}?"
    choices = list(by_lower.values())
    more = ", ..." if len(choices) > _MOST_LISTED else "."
    return InputError(f"{message} Choose from: {', '.join(choices[:_MOST_LISTED])}{more}")
