"""The cohorts that the settings name. Real and synthetic ones are never paired."""

from dataclasses import replace
from typing import cast

from rulekit._progress import step
from rulekit.cohort.alignment import people_in_both
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.read import read_cohort
from rulekit.cohort.synthetic.demo import Name, synthetic_cohort
from rulekit.errors import InputError
from rulekit.models.registry import find_model
from rulekit.study.config import COHORT_WORDS, NO_EXTERNAL
from rulekit.study.optional import check_part
from rulekit.study.settings import Settings
from rulekit.task.subsets import find_subset


def checked_development(settings: Settings, cohort: Cohort | None) -> Cohort:
    """Check the names in the settings first, since reading a large file takes seconds."""
    for model in (*settings.models, settings.explained_model):
        find_model(model)
    for subset in filter(None, (*settings.subsets, settings.subset)):
        find_subset(subset)
    for part in settings.parts:
        check_part(part)
    return cohort or development_cohort(settings)


def development_cohort(settings: Settings, *, unlabelled: bool = False) -> Cohort:
    if settings.data is None:
        if given := [
            name for name in ("target", "id", "map", "time", "event") if getattr(settings, name)
        ]:
            raise InputError(f"`{given[0]}` describes a table of your own. Name it with `data`.")
        return _built_in(settings.builtin, settings)
    if settings.people is not None:
        raise InputError("`people` sizes the built-in synthetic cohort. Leave it out with `data`.")
    with step(f"Reading {settings.data.name}"):
        return read_cohort(
            settings.data,
            target=settings.target,
            id=settings.id,
            time=settings.time,
            event=settings.event,
            map=settings.map,
            unlabelled=unlabelled,
        )


def named_external(settings: Settings, target: str | None) -> Cohort | None:
    """Return the external cohort, if the settings give its path."""
    word = (settings.external or "adni").lower()
    path = {"adni": settings.adni, "nacc": None, NO_EXTERNAL: None}.get(word, settings.external)
    if path is None:
        return None
    if target is not None and word == "adni":
        raise InputError(
            f"ADNI has diagnoses, but no {target!r}. In place of `target`, say which labels mean "
            "NC, MCI and AD under [diagnosis] in a `map` file."
        )
    is_plain = bool(target or settings.event) and settings.external_map is None and word != "adni"
    with step("Reading the external cohort"):
        try:
            return read_cohort(
                path,
                target=target if is_plain else None,
                id=settings.id if is_plain else None,
                time=settings.time if is_plain else None,
                event=settings.event if is_plain else None,
                map=settings.external_map,
            )
        except InputError as error:
            message = str(error).replace("a `map`", "an `external_map`")
            raise type(error)(f"In the external cohort: {message}") from error


def external_cohort(settings: Settings, development: Cohort, given: Cohort | None) -> Cohort | None:
    """Return the given or named external cohort, or for synthetic data the other built-in one."""
    external = given or named_external(settings, development.target)
    word = (settings.external or "adni").lower()
    can_stand_in = (
        development.synthetic
        and not (development.target or development.event)
        and word in COHORT_WORDS
    )
    if external is None and can_stand_in and word.upper() != (development.study or "").upper():
        external = _built_in(cast(Name, word), settings)
    if external is not None:
        check_pairing(development.name, development.synthetic, external)
        check_distinct(development, external)
        if external.name == development.name and external.study is None:
            external = replace(external, name=f"{external.name} (external)")
    return external


def optional_external(
    settings: Settings, development: Cohort, given: Cohort | None
) -> Cohort | None:
    """As ``external_cohort``, for a study that can do without one unless one was asked for."""
    external = external_cohort(settings, development, given)
    if external is None and settings.external not in {None, NO_EXTERNAL}:
        raise no_external(development)
    return external


def check_pairing(what: str, synthetic: bool, cohort: Cohort) -> None:
    """Refuse to measure something synthetic on real people, or the reverse."""
    if synthetic != cohort.synthetic:
        made_up, real = (what, cohort.name) if synthetic else (cohort.name, what)
        raise InputError(
            f"{made_up} is synthetic and {real} is real, and the two kinds are never paired. "
            "Name real files for both (`data`, and `adni` or `external`), or for neither."
        )


def no_external(development: Cohort) -> InputError:
    return InputError(
        f"There is no external cohort to validate {development.name} on. Name an ADNI download "
        "with `adni`, or any other cohort with `external`."
    )


def _built_in(name: Name, settings: Settings) -> Cohort:
    with step(f"Making the synthetic {name.upper()} cohort"):
        return synthetic_cohort(name, people=settings.people)


def check_distinct(development: Cohort, external: Cohort) -> None:
    if shared := people_in_both(development, external):
        raise InputError(
            f"The external cohort holds {shared:,} of the development cohort's own people. "
            "Take them out, or name a different cohort with `external`. If it is another study in "
            'the same layout, give it its own name in `external_map`, such as name = "AIBL".'
        )
