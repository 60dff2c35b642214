"""Moved to vocabulary."""

from rulekit.cohort.vocabulary import *  # noqa: F403
from rulekit.cohort.vocabulary import vocabulary

nacc_codings = vocabulary
