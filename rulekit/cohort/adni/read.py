from rulekit.cohort.read import _assemble
from rulekit.cohort.recognise import recognise
from rulekit.cohort.spec import CohortSpec


def read_adni(sources):  # type: ignore
    return _assemble(*recognise(sources, CohortSpec(), "", []), "", False, [])
