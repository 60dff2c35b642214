"""The commands. Each parses its options and calls the public function of the same name."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer

import rulekit
from rulekit._progress import step
from rulekit.commands.options import CARD, EXTERNAL, QUESTION, READING, STUDY, takes
from rulekit.commands.run import answer, plain_messages, progress_bars, settings_of, show
from rulekit.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

SavedModel = Annotated[Path, typer.Argument(help="A saved model, or a published score's name.")]


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"rulekit {rulekit.__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Short, readable rules and score cards from Alzheimer's cohort data, with their evidence.

    With no --data, commands run on built-in synthetic cohorts.
    """


@app.command()
@takes(*QUESTION, *EXTERNAL, *CARD, "compare", "tiers", "cv")
def score(**options: Any) -> None:
    """Build and validate a score card with absolute risks; by default for MCI to dementia."""
    answer(options, lambda settings: rulekit.score(settings))


@app.command()
@takes(*STUDY, *CARD, "methods", "explained_model", "explainer", "rules", "cv", "tune")
def rules(**options: Any) -> None:
    """Find association and SIRUS rules, and cross-check them against SHAP and LIME."""
    answer(options, lambda settings: rulekit.find_rules(settings), cross_checks=True)


@app.command()
@takes(*STUDY, "cv")
def select(**options: Any) -> None:
    """Show the features kept, and why each other one was dropped."""
    answer(options, lambda settings: rulekit.select(settings))


@app.command()
@takes(*STUDY, "models", "cv", "tune", "parts")
def train(**options: Any) -> None:
    """Score RF, SVM, KNN and NB on all and on selected features, beside simple baselines."""
    answer(options, lambda settings: rulekit.train(settings))


@app.command()
@takes(*STUDY, *EXTERNAL, *CARD, "methods", "models", "rules", "recalibrate", "cv", "tune")
def validate(**options: Any) -> None:
    """Measure the models and the frozen rules on ADNI, or on another cohort."""
    answer(options, lambda settings: rulekit.validate(settings))


@app.command()
@takes(*STUDY, *EXTERNAL, *CARD, "methods", "explained_model", "explainer", "cv", "tune", "parts")
def run(**options: Any) -> None:
    """Run the whole study over all subsets and horizons, and write its report."""
    answer(options, lambda settings: rulekit.run(settings))


@app.command()
@takes(*STUDY, *CARD, "methods", "explained_model", "explainer", "rules", "tune", "parts")
def explain(
    person: Annotated[str, typer.Option(metavar="ID", help="An identifier, or else a row number.")],
    **options: Any,
) -> None:
    """Show why one person got their prediction. It is saved under private/."""
    answer(options, lambda settings: rulekit.explain_person(person, settings))


@app.command()
@takes(*READING, "horizon", "harmonise", "out")
def predict(
    file: SavedModel,
    visits: Annotated[str, typer.Option(metavar="first|last|all", help="Which visits.")] = "first",
    **options: Any,
) -> None:
    """Apply a saved model to --data. Each person's risk is written under private/."""
    answer(options, lambda settings: rulekit.predict(file, settings, visits=visits))


@app.command()
def template(
    file: SavedModel, folder: Annotated[Path, typer.Argument(help="Where to write the files.")]
) -> None:
    """Write a blank sheet for a clinic's patients, and the map that reads it back."""
    with plain_messages():
        paths = rulekit.template(file, folder)
        sheet = next(path for path in paths if path.suffix != ".toml")
        its_map = next(path for path in paths if path.suffix == ".toml")
        typer.echo(f"Wrote {' and '.join(map(str, paths))}. Fill in the sheet, then run:")
        typer.echo(f"  rulekit predict {file} --data {sheet} --map {its_map}")


@app.command()
@takes(*READING, "with_", "without", "where", "dementia", "recipe", "seed", "jobs", "out")
def forecast(
    outcomes: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Later visits to score on, such as D4.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Default: rf.")] = None,
    history: Annotated[
        bool | None, typer.Option(help="Add highest, lowest, last change, years since.")
    ] = None,
    start: Annotated[str | None, typer.Option(metavar="YYYY-MM", help="The first month.")] = None,
    months: Annotated[int | None, typer.Option(metavar="N", help="Default: 60.")] = None,
    **options: Any,
) -> None:
    """Forecast diagnoses month by month, in TADPOLE's format. They are written under private/."""
    own = {"model": model, "history": history, "start": start, "months": months}
    options["forecast"] = {name: value for name, value in own.items() if value is not None}
    answer(options, lambda settings: rulekit.forecast(settings, outcomes=outcomes))


@app.command()
@takes(*READING)
def inspect(
    write_map: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a starter map for an unknown table.")
    ] = None,
    **options: Any,
) -> None:
    """Show what was recognised in --data, and what was set aside."""
    with plain_messages():
        settings = settings_of(options)
        from rulekit.report.json import json_text
        from rulekit.study.inputs import development_cohort

        if write_map is not None:
            _write_starter_map(settings.data, write_map)
        with progress_bars():
            inspection = rulekit.inspect_cohort(development_cohort(settings, unlabelled=True))
        if options["json"]:
            typer.echo(json_text(inspection), nl=False)
        else:
            show(inspection, options)


def _write_starter_map(data: Path | None, file: Path) -> None:
    from rulekit.cohort.inspection import starter_map
    from rulekit.report.save import check_folder

    if data is None or file.exists():
        raise InputError("--write-map needs a table in --data, and a file name not in use.")
    check_folder(file.parent)
    text = starter_map(data)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    typer.echo(f"Wrote {file}. Complete it, then pass it as --map.", err=True)


@app.command()
def demo_data(
    folder: Annotated[Path, typer.Argument(help="Where to write the files.")],
    people: Annotated[int, typer.Option(help="NACC's size; the real one is 46000.")] = 4000,
    layout: Annotated[str, typer.Option(metavar="legacy|new", help="NACC's layout.")] = "legacy",
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other people.")] = 0,
) -> None:
    """Write the synthetic cohorts in the real file formats."""
    with plain_messages():
        from rulekit.cohort.synthetic.demo import write_demo_data
        from rulekit.cohort.synthetic.nacc_file import Layout
        from rulekit.report.save import check_folder

        check_folder(folder)
        with progress_bars(), step("Writing synthetic files"):
            paths = write_demo_data(folder, people=people, seed=seed, layout=cast(Layout, layout))
        typer.echo(f"Wrote {len(paths)} synthetic files in {folder}. Try:")
        typer.echo(f"  rulekit score --data {folder} --adni {folder / 'adni'}")
