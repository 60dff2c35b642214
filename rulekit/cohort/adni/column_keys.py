from rulekit.cohort.crosswalk import bare_key, column_key  # noqa: F401
