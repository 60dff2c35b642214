"""What surrounds a command's work: progress on stderr, and one message for bad input."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from rulekit.errors import InputError

BAD_INPUT = 2


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(BAD_INPUT) from None


@contextmanager
def progress_bars() -> Iterator[None]:
    from rulekit.study.progress import watched_by

    console = Console(stderr=True)
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn()
    bars = Progress(
        *columns,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )

    @contextmanager
    def watcher(description: str, total: int | None) -> Iterator[Callable[[], None]]:
        bar = bars.add_task(description, total=total)
        try:
            yield partial(bars.advance, bar)
        finally:
            bars.remove_task(bar)

    with bars, watched_by(watcher), _compile_notice(console):
        yield


def _compile_notice(console: Console) -> Any:
    from numba.core import event

    class Notice(event.Listener):
        given = False

        def on_start(self, started: Any) -> None:
            if not self.given and started.data["dispatcher"].__module__.startswith("rulekit"):
                self.given = True
                console.print("Compiling for this machine. Later runs will be quicker.")

        def on_end(self, ended: Any) -> None:
            pass

    return event.install_listener("numba:compile", Notice())
