"""Which of a cohort's variables a task may use."""

from collections.abc import Iterable, Sequence

from rulekit.cohort.cohort import KEY_COLUMNS, Cohort
from rulekit.errors import InputError, unknown_name

BIOMARKERS = ("csf", "mri", "pet")
UNDATED = "The biomarkers have no dates here, so some may be from after the visit."


def choose_predictors(
    cohort: Cohort,
    *,
    prognostic: bool,
    only: Sequence[str] | None = None,
    with_: Sequence[str] = (),
    without: Sequence[str] = (),
    also: Iterable[str] = (),
) -> list[str]:
    """Return variable names in codebook order. Each argument lists variables or groups.

    ``only`` replaces the default allow-list, and may name things that this cohort lacks.
    ``also`` extends that list.
    """
    if only is None:
        roles = {"predictor", "prognostic"} if prognostic else {"predictor"}
        chosen = {name for name, variable in cohort.codebook.items() if variable.role in roles}
        chosen |= {name for name in also if not _refusal(cohort, name)}
    else:
        chosen = _admit(cohort, [name for name in only if name not in absent(cohort, only)])
    chosen |= _admit(cohort, with_)

    def is_held(name: str) -> bool:
        lacks_files = name.lower() in BIOMARKERS and not _matches(cohort, name)
        return not (lacks_files or _refusal(cohort, name))

    unwanted = {v for name in filter(is_held, without) for v in _find(cohort, name)}
    for name in with_:
        if _admit(cohort, [name]) <= unwanted:
            raise InputError(f"`with` asks for {name}, and `without` leaves it out. Keep one.")
    chosen -= unwanted
    if not chosen:
        raise InputError(
            f"No predictors are left in {cohort.name}. Add variables or groups with `with` "
            f"(it holds: {', '.join(_groups(cohort)) or 'none'}), or leave out less with `without`."
        )
    return [name for name in cohort.codebook if name in chosen]


def biomarkers_asked_for(cohort: Cohort, with_: Sequence[str]) -> dict[str, list[str]]:
    """Return the variables that ``with_`` adds from each kind of biomarker."""
    added = _admit(cohort, with_)
    groups = {
        group: sorted(name for name in added if cohort.codebook[name].group == group)
        for group in BIOMARKERS
    }
    return {group: names for group, names in groups.items() if names}


def absent(cohort: Cohort, names: Iterable[str]) -> list[str]:
    """Return those of ``names`` that are neither a variable nor a group in this cohort."""
    return [name for name in names if not _matches(cohort, name)]


def find_variable(cohort: Cohort, name: str) -> str:
    """Return the one variable that a name or a landmark such as "age" means, in any case."""
    if found := _variables_named(cohort, name):
        return found[0]
    raise unknown_name("variable", name, [*cohort.landmarks, *cohort.codebook])


def _admit(cohort: Cohort, names: Iterable[str]) -> set[str]:
    admitted: set[str] = set()
    for name in names:
        if reason := _refusal(cohort, name):
            raise InputError(f"{name} cannot be a predictor: {reason.rstrip('.')}. Leave it out.")
        admitted.update(_find(cohort, name))
    return {name for name in admitted if cohort.codebook[name].role != "refused"}


def _refusal(cohort: Cohort, name: str) -> str | None:
    """Return why a name can never be a predictor, if that is so."""
    if found := [cohort.codebook[match] for match in _matches(cohort, name)]:
        return found[0].reason if all(variable.role == "refused" for variable in found) else None
    reasons = dict.fromkeys(KEY_COLUMNS, "it identifies the visit or states the diagnosis")
    reasons |= {column.lower(): reason for column, reason in cohort.set_aside.items()}
    return reasons.get(name.lower())


def _find(cohort: Cohort, name: str) -> list[str]:
    if found := _matches(cohort, name):
        return found
    if name.lower() in BIOMARKERS:
        raise InputError(
            f"{cohort.name} was read without {name.upper()} measurements. They come in files of "
            "their own: put those beside the visits, and name the folder."
        )
    raise unknown_name("variable or group", name, [*_groups(cohort), *cohort.codebook])


def _matches(cohort: Cohort, name: str) -> list[str]:
    if name in cohort.codebook:
        return [name]
    group = [key for key, variable in cohort.codebook.items() if variable.group == name.lower()]
    return group or _variables_named(cohort, name)


def _variables_named(cohort: Cohort, name: str) -> list[str]:
    if name in cohort.codebook:
        return [name]
    return [key for key in cohort.codebook if key.lower() == name.lower()] or [
        variable for landmark, variable in cohort.landmarks.items() if landmark == name.lower()
    ]


def _groups(cohort: Cohort) -> list[str]:
    return list(dict.fromkeys(variable.group for variable in cohort.codebook.values()))
