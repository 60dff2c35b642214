from rulekit.cohort.recognise import cohort_of, tables_in


def holds(source, name):  # type: ignore
    spec = source.name.lower().endswith(".csv") and cohort_of(source.columns)
    return spec and any(t.name == name for t in tables_in(source.columns, spec, is_lone=True))
