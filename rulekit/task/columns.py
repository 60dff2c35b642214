"""Add columns to visits without copying them."""

from collections.abc import Mapping
from typing import Any

import pandas as pd


def with_columns(visits: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """Return ``visits`` with these columns added or replaced.

    A cohort keeps each column in its own block, where ``assign`` would warn of fragmentation.
    """
    new = {name: values for name, values in columns.items() if name not in visits}
    replaced = visits.copy(deep=False)
    for name in columns.keys() - new.keys():  # a column called "self" cannot be a keyword
        replaced[name] = columns[name]
    return pd.concat([replaced, pd.DataFrame(new, index=visits.index)], axis=1)
