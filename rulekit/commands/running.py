"""From parsed options to a result that is saved and shown."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from rulekit.commands.watching import progress_bars, refusals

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
    from rulekit.report import files, saving, terminal
    from rulekit.study.progress import step

    saving.check_folder(settings.out)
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
