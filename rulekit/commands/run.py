"""From parsed options to a saved and printed result, with progress and one message for errors."""

import logging
import re
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

import rulekit
from rulekit._progress import step, watched_by
from rulekit.commands.options import NOT_SETTINGS, as_flags
from rulekit.errors import InputError

if TYPE_CHECKING:
    from rulekit.study.settings import Settings

BAD_INPUT = 2
_MOST_LISTED = 4
_CONTROL_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def answer(
    options: dict[str, Any], work: Callable[["Settings"], Any], *, cross_checks: bool = False
) -> None:
    """Do a command's work with the settings that its options give, then save and show it."""
    with plain_messages():
        settings = settings_of(options)
        from rulekit.report.save import check_folder

        check_folder(settings.out)
        with progress_bars(compile_ahead=cross_checks and settings.jobs != 1):
            result = work(settings)
            with step("Saving"):
                paths = rulekit.save_result(result, settings.out)
        saved = ["Saved:", *_worth_naming(paths, settings.out)]
        if options["json"]:
            typer.echo(paths[0].read_text(encoding="utf-8"), nl=False)
        else:
            show(result, options, spare=len(saved))
        typer.echo("\n".join(saved), err=bool(options["json"]))


def settings_of(options: dict[str, Any]) -> "Settings":
    from rulekit.study.config import DEFAULT_FILE, load_settings

    given = {name: value for name, value in options.items() if name not in NOT_SETTINGS}
    config = options["config"] or (DEFAULT_FILE if DEFAULT_FILE.is_file() else None)
    return load_settings(config, **given)


def show(result: Any, options: dict[str, Any], spare: int = 0) -> None:
    """Print a result, leaving ``spare`` lines of the screen for what follows."""
    from rulekit.report import terminal

    terminal.show(result, full=bool(options["full"]), reword=as_flags, spare=spare)


@contextmanager
def plain_messages() -> Iterator[None]:
    """Print each warning as one line, and bad input as one message with exit status 2."""
    said: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            said.append(record.getMessage())

    log, collector = logging.getLogger("rulekit"), Collector()
    log.addHandler(collector)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: said.append(str(message))
            yield
    except InputError as error:
        _say(f"Error: {error}")
        raise typer.Exit(BAD_INPUT) from None
    finally:
        log.removeHandler(collector)
    for message in dict.fromkeys(said):
        _say(f"Note: {message}")


@contextmanager
def progress_bars(*, compile_ahead: bool = False) -> Iterator[None]:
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
        bar = bars.add_task(_CONTROL_CODE.sub("", description), total=total)
        try:
            yield partial(bars.advance, bar)
        finally:
            bars.remove_task(bar)

    with bars, watched_by(watcher), _compile_notice(console, compile_ahead):
        yield


def _say(message: str) -> None:
    typer.echo(_CONTROL_CODE.sub("", as_flags(message)), err=True)


@contextmanager
def _compile_notice(console: Console, compile_ahead: bool) -> Iterator[None]:
    from numba.core import event

    class Notice(event.Listener):
        given = False

        def on_start(self, started: Any) -> None:
            if not self.given and started.data["dispatcher"].__module__.startswith("rulekit"):
                self.given = True
                console.print("Compiling for this machine. Later runs will be quicker.")
                if compile_ahead:
                    helpers.enter_context(_warming_up())

        def on_end(self, ended: Any) -> None:
            pass

    with ExitStack() as helpers, event.install_listener("numba:compile", Notice()):
        yield


@contextmanager
def _warming_up() -> Iterator[None]:
    """Compile later steps on another core. Whatever that does not finish is compiled here."""
    command = [sys.executable, "-P", "-m", "rulekit.commands.warm_up"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as helper:
        try:
            yield
        finally:
            helper.terminate()


def _worth_naming(paths: list[Path], out: Path) -> list[str]:
    """Name the files at the top, private ones and a few models; for the rest, their folder."""
    top = [path for path in paths if path.parent in {out, out / "private"}]
    rest = [path for path in paths if path not in top]
    models = [path for path in rest if path.suffix == ".json"]
    named = [*top, *(models if len(models) <= _MOST_LISTED else [])]
    folders = dict.fromkeys(out / path.relative_to(out).parts[0] for path in rest)
    return [*(f"  {path}" for path in named), *(f"  {folder}/" for folder in folders)]
