from rulekit.cohort.crosswalk import crosswalk, tables_to_download  # noqa: F401


def links():  # type: ignore
    return crosswalk("adni").links
