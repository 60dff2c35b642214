"""The commands: each parses its options, calls the study, and hands the result to the report."""

from pathlib import Path
from typing import Annotated, Any, cast

import typer

from rulekit import __version__
from rulekit.commands.forecast import forecast
from rulekit.commands.options import EXTERNAL, READING, STUDY, takes
from rulekit.commands.run import answer, progress_bars, refusals, settings_of, study
from rulekit.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"rulekit {__version__}")
        raise typer.Exit


@app.callback()
def rulekit(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Short, readable rules from Alzheimer's cohort data, with the evidence that they hold.

    With no --data, commands run on built-in synthetic cohorts.
    """


@app.command()
@takes(*STUDY, "cv")
def select(**options: Any) -> None:
    """Show the features kept, and why each other one was dropped."""
    study("select", options)


@app.command()
@takes(*STUDY, "models", "cv", "tune", "parts")
def train(**options: Any) -> None:
    """Score RF, SVM, KNN and NB on all and on selected features, beside simple baselines."""
    study("train", options)


@app.command()
@takes(*STUDY, "methods", "explained_model", "rules", "cv", "tune")
def rules(**options: Any) -> None:
    """Find association and SIRUS rules, and cross-check them against SHAP and LIME."""
    study("find_rules", options)


@app.command()
@takes(*STUDY, *EXTERNAL, "methods", "models", "rules", "cv", "tune")
def validate(**options: Any) -> None:
    """Measure the models and the frozen rules on ADNI, or on another cohort."""
    study("validate", options)


@app.command()
@takes(*STUDY, *EXTERNAL, "methods", "explained_model", "cv", "tune", "parts")
def run(**options: Any) -> None:
    """Run the whole study over all subsets and horizons, and write its report."""
    study("run", options)


@app.command()
@takes(*STUDY, "methods", "explained_model", "tune", "parts")
def explain(
    person: Annotated[str, typer.Option(metavar="ID", help="An identifier, or else a row number.")],
    **options: Any,
) -> None:
    """Show why one person got their prediction. It is saved under private/."""
    with refusals():
        settings = settings_of(options)
        from rulekit.report.person_outline import explanation_outline
        from rulekit.study.person import explain_person

        answer(lambda: explain_person(person, settings), explanation_outline, settings, options)


@app.command()
@takes(*READING, "out")
def predict(
    file: Annotated[Path, typer.Argument(help="A model that `rulekit rules` saved.")],
    visits: Annotated[str, typer.Option(metavar="first|last|all", help="Which visits.")] = "first",
    **options: Any,
) -> None:
    """Apply saved rules to --data. Each person's risk is written under private/."""
    with refusals():
        settings = settings_of(options)
        from rulekit.report.person_outline import prediction_outline
        from rulekit.study.predict import predict

        answer(
            lambda: predict(file, settings, visits=visits), prediction_outline, settings, options
        )


app.command()(forecast)


@app.command()
@takes(*READING)
def inspect(
    write_map: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a starter map for an unknown table.")
    ] = None,
    **options: Any,
) -> None:
    """Show what was recognised in --data, and what was set aside."""
    with refusals():
        settings = settings_of(options)
        from rulekit.cohort.inspection import inspect_cohort, starter_map
        from rulekit.report import outline, save, terminal
        from rulekit.report.json import json_text
        from rulekit.study.inputs import development_cohort

        if write_map is not None:
            if settings.data is None or write_map.exists():
                raise InputError("--write-map needs a table in --data, and a file name not in use.")
            save.save(
                write_map.parent, write_map.stem, {write_map.name: starter_map(settings.data)}
            )
            typer.echo(f"Wrote {write_map}. Complete it, then pass it as --map.", err=True)
        with progress_bars():
            found = inspect_cohort(development_cohort(settings, unlabelled=True))
        if options["json"]:
            typer.echo(json_text(found), nl=False)
        else:
            terminal.show(outline.inspection_outline(found), synthetic=found.synthetic)


@app.command()
def demo_data(
    folder: Annotated[Path, typer.Argument(help="Where to write the files.")],
    people: Annotated[int, typer.Option(help="NACC's size; the real one is 46000.")] = 4000,
    layout: Annotated[str, typer.Option(metavar="legacy|new", help="NACC's layout.")] = "legacy",
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other people.")] = 0,
) -> None:
    """Write the synthetic cohorts in the real file formats."""
    with refusals():
        from rulekit._progress import step
        from rulekit.cohort.synthetic.demo import write_demo_data
        from rulekit.cohort.synthetic.nacc_file import Layout
        from rulekit.report.save import check_folder

        check_folder(folder)
        with progress_bars(), step("Writing synthetic files"):
            paths = write_demo_data(folder, people=people, seed=seed, layout=cast(Layout, layout))
        typer.echo(f"Wrote {len(paths)} synthetic files in {folder}. Try:")
        typer.echo(f"  rulekit validate --data {paths[0]} --adni {folder / 'adni'}")
