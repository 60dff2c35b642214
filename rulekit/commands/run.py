"""From parsed options to a saved and printed result, with progress and one message for errors."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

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
    from rulekit._progress import watched_by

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


if TYPE_CHECKING:
    from rulekit.report.terminal import Block
    from rulekit.study.settings import Settings

_MOST_LISTED = 4


def settings_of(options: dict[str, Any]) -> "Settings":
    from rulekit.study.config import DEFAULT_FILE, load_settings

    given = {name: value for name, value in options.items() if name not in {"config", "json"}}
    config = options["config"] or (DEFAULT_FILE if DEFAULT_FILE.is_file() else None)
    return load_settings(config, **given)


def study(function: str, options: dict[str, Any]) -> None:
    """Run the function of that name in ``study.api``."""
    with refusals():
        settings = settings_of(options)
        from rulekit.report.outline import study_outline
        from rulekit.study import api

        answer(lambda: getattr(api, function)(settings), study_outline, settings, options)


def answer(
    work: Callable[[], Any],
    outline: Callable[[Any], Iterable["Block"]],
    settings: "Settings",
    options: dict[str, Any],
) -> None:
    from rulekit._progress import step
    from rulekit.report import files, save, terminal

    save.check_folder(settings.out)
    with progress_bars():
        result = work()
        with step("Saving"):
            paths = files.save_result(result, settings.out)
    if options["json"]:
        typer.echo(paths[0].read_bytes(), nl=False)
    else:
        terminal.show(outline(result), synthetic=result.synthetic)
    typer.echo(
        "\n".join(["Saved:", *_worth_naming(paths, settings.out)]), err=bool(options["json"])
    )


def _worth_naming(paths: list[Path], out: Path) -> list[str]:
    """Name the files at the top, private ones and a few models; for the rest, their folder."""
    top = [path for path in paths if path.parent in {out, out / "private"}]
    rest = [path for path in paths if path not in top]
    models = [path for path in rest if path.suffix == ".json"]
    named = [*top, *(models if len(models) <= _MOST_LISTED else [])]
    folders = dict.fromkeys(out / path.relative_to(out).parts[0] for path in rest)
    return [*(f"  {path}" for path in named), *(f"  {folder}/" for folder in folders)]
