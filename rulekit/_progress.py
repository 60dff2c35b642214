"""Long steps announce themselves here, and whoever is watching draws them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Watcher = Callable[[str, int | None], AbstractContextManager[Callable[[], None]]]
"""Given a step's description and number of parts, yields the function that marks one as done."""


def _nobody(description: str, total: int | None) -> AbstractContextManager[Callable[[], None]]:
    return nullcontext(lambda: None)


_watcher: ContextVar[Watcher] = ContextVar("watcher", default=_nobody)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def step(description: str) -> AbstractContextManager[object]:
    return _watcher.get()(description, None)


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    with _watcher.get()(description, total) as advance:
        for item in items:
            yield item
            advance()


def silenced() -> AbstractContextManager[None]:
    """Hide the steps inside one part of a step that is already shown."""
    return watched_by(_nobody)
