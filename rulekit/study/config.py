"""Where settings come from: options override ``rulekit.toml``, which overrides a recipe."""

from collections.abc import Mapping
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from rulekit._toml import read_toml
from rulekit.errors import InputError, unknown_name
from rulekit.study.settings import PATHS, Settings, SettingsGroup

DEFAULT_FILE = Path("rulekit.toml")
COHORT_WORDS = ("adni", "nacc")
NO_EXTERNAL = "none"
"""With ``COHORT_WORDS``, the values of ``external`` that are not a path."""


def load_settings(config: str | Path | None = None, **options: Any) -> Settings:
    """Return settings from keywords, over those of a TOML file, over those of a recipe.

    Parameters
    ----------
    config : path, optional
        A TOML file. Its paths are relative to its own folder.
    **options
        Any setting. None leaves it unset, and a dict sets part of a group.

    Examples
    --------
    >>> settings = load_settings(subset="mci_progression", car={"min_support": 0.02})
    >>> settings.car.min_support, settings.car.max_length
    (0.02, 3)
    """
    written = _read_user_file(Path(config)) if config is not None else {}
    given = {key.rstrip("_"): value for key, value in options.items() if value is not None}
    chosen = _merged(written, given)
    recipe = _read_recipe(str(chosen["recipe"])) if "recipe" in chosen else {}
    try:
        settings = Settings.model_validate(_merged(recipe, chosen))
    except ValidationError as error:
        raise _explained(error.errors()[0]) from None
    if settings.recalibrate and settings.rules is None:
        raise InputError("`recalibrate` updates a saved card. Name its file with `rules`.")
    return settings


def recipes() -> dict[str, Traversable]:
    folder = resources.files("rulekit.data_maps") / "recipes"
    files = {file.name.removesuffix(".toml"): file for file in folder.iterdir()}
    return dict(sorted(files.items()))


def _read_recipe(name: str) -> dict[str, Any]:
    if name not in recipes():
        raise unknown_name("recipe", name, recipes())
    return read_toml(recipes()[name])


def _read_user_file(path: Path) -> dict[str, Any]:
    """Read a settings file, whose paths are relative to its own folder."""
    written, words = read_toml(path), (*COHORT_WORDS, NO_EXTERNAL)
    for key in (*PATHS, "external"):
        value = written.get(key)
        if isinstance(value, str) and not (key == "external" and value.lower() in words):
            written[key] = str(path.parent / Path(value).expanduser())
    return written


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for key, value in over.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merged(merged[key], value) if both_tables else value
    return merged


def _explained(problem: ErrorDetails) -> InputError:
    section: Any = Settings
    path: list[str] = []
    for part in map(str, problem["loc"]):
        fields = {field.alias or name: field for name, field in section.model_fields.items()}
        if part not in fields:
            prefix = "".join(f"{name}." for name in path)
            return unknown_name("setting", prefix + part, [prefix + name for name in fields])
        path.append(part)
        section = fields[part].annotation
        if not (isinstance(section, type) and issubclass(section, SettingsGroup)):
            break
    remedy = problem["msg"].replace("Input should", "It should")
    return InputError(f"The setting {'.'.join(path)} cannot be {problem['input']!r}. {remedy}.")
