"""Which of a table's labels is the ill one, where its words say so."""

import re
from collections.abc import Hashable, Iterable
from typing import TypeVar

Label = TypeVar("Label", bound=Hashable)

_WELL, _ILL, _DEMENTIA = 0, 3, 4
_SEVERITY = {
    word: rank
    for rank, words in enumerate(
        [
            "healthy health control controls ctrl ctl con normal cn nc hc nl cu well unimpaired "
            "intact unaffected stable smci ncmci negative neg no none false absent alive survived "
            "benign censored",
            "smc scd sci subjective",
            "mci emci lmci amci namci prodromal questionable",
            "impaired impairment case cases patient patients ill sick disease diseased abnormal "
            "affected positive pos yes true present progressed progressor progressors progressive "
            "progression converted converter converters conversion pmci cmci decline declined "
            "decliner dead died death deceased event malignant",
            "ad dat alzheimer alzheimers dementia demented ftd dlb",
        ]
    )
    for word in words.split()
}
_NEGATIONS = {"no", "non", "not", "without", "free", "never"}
_LETTER_PAIRS = (("n", "y"), ("h", "p"), ("f", "t"), ("n", "p"), ("-", "+"))


def mild_to_severe(labels: Iterable[Label]) -> list[Label] | None:
    """Return distinct labels with the ill one last, or None if their words do not tell which.

    Numbers rise with severity, as in 0 and 1.
    """
    texts = {label: str(label).strip().lower() for label in labels}
    try:
        return sorted(texts, key=lambda label: float(texts[label]))
    except ValueError:
        pass
    if tuple(sorted(texts.values())) in {tuple(sorted(pair)) for pair in _LETTER_PAIRS}:
        pair = next(pair for pair in _LETTER_PAIRS if set(pair) == set(texts.values()))
        return sorted(texts, key=lambda label: pair.index(texts[label]))
    ranks = {label: _severity(str(label)) for label in texts}
    ordered = sorted(texts, key=lambda label: (ranks[label], texts[label]))
    is_clear = len(ordered) < 2 or ranks[ordered[-1]] > ranks[ordered[-2]]
    return ordered if is_clear else None


def are_other_stages(labels: Iterable[str], classes: Iterable[str]) -> bool:
    """Tell whether each label names a stage between well and ill, and not one of ``classes``."""
    ranks = set(map(_severity, classes))
    return all(1 <= (rank := _severity(label)) < _ILL and rank not in ranks for label in labels)


def _severity(label: str) -> float:
    """Rank a label. One with no known word lies above the well and below any named illness."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", label).lower())
    ranks = [_SEVERITY[word] for word in words if word in _SEVERITY and word not in _NEGATIONS]
    prefixed = (_SEVERITY.get(word.removeprefix("non"), 0) for word in words if word[:3] == "non")
    if _NEGATIONS & set(words) or any(prefixed):
        return _ILL if ranks and max(ranks) == _WELL else _WELL
    if not ranks:
        return _WELL + 0.5
    return _WELL if _WELL in ranks and _DEMENTIA not in ranks else max(ranks)
