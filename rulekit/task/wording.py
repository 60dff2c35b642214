"""A task in words: its title, and the people whom it is about."""

from collections.abc import Sequence

from rulekit.cohort.cohort import Cohort
from rulekit.task.subsets import FIVE_STAGE, Subset


def task_title(question: Subset, horizon: float) -> str:
    """Return a heading such as "NC v AD, 4 years ahead"."""
    if question.is_progression:
        return f"{question.title} within {in_years(horizon)}"
    return f"{question.title}, {in_years(horizon)} ahead" if horizon else question.title


def task_population(
    cohort: Cohort,
    question: Subset,
    horizon: float,
    dementia: str,
    keep_prevalent: bool,
    where: Sequence[str] | str,
) -> str:
    """Return whom a risk is about, to follow the word "among"."""
    criteria = where if isinstance(where, str) else " and ".join(where)
    people = f"people with {criteria}" if criteria else "people"
    if cohort.target is not None:
        return f"{people} like those in this table ({' or '.join(question.classes)})"
    if question is FIVE_STAGE:
        return f"{people} who met the entry criteria of one of ADNI's five groups"
    words = {"NC": "are normal", "MCI": "have MCI", "AD": "have AD"}
    if question.enter is not None:
        return f"{people} who {words[question.enter]} at first, if they live {in_years(horizon)}"
    text = f"{people} who {' or '.join(words[label] for label in question.classes)}"
    if horizon:
        text += f" {in_years(horizon)} later" + (
            "" if keep_prevalent else ", with no dementia at first"
        )
    if "AD" not in question.classes:
        return text
    if dementia == "any":
        return f"{text}; AD here stands for dementia of any cause"
    return f"{text}; it does not tell AD from other dementias"


def in_years(horizon: float) -> str:
    return "1 year" if horizon == 1 else f"{horizon:g} years"
