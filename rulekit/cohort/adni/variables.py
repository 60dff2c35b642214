from rulekit.cohort.crosswalk import crosswalk

MISSING_CODES = (-4.0, -1.0)
appended_codings = crosswalk("adni").appended


def known_codings():  # type: ignore
    return crosswalk("adni").codings
