"""A card and its evidence as flat rows, for ``Result.frames``."""

from collections.abc import Iterator
from typing import Any

from rulekit.study.score.result import MEASURES, CardResult
from rulekit.study.table import flattened


def band_rows(card: CardResult) -> Iterator[dict[str, Any]]:
    for item in card.card.items:
        named = {"variable": item.variable, "label": item.label}
        yield from (named | {"band": band.text, "points": band.points} for band in item.bands)


def risk_rows(card: CardResult) -> Iterator[dict[str, Any]]:
    return map(vars, card.card.risks)


def model_rows(card: CardResult) -> Iterator[dict[str, Any]]:
    for model in card.models:
        for people in ("internal", "centres", "external"):
            assessed = getattr(model, people)
            for at in assessed.by_time if assessed else ():
                yield flattened(
                    {"model": model.model, "people": people, "n": assessed.n}
                    | {"events": assessed.events, "concordance": assessed.concordance}
                    | {"years": at.years, **{name: getattr(at, name) for name in MEASURES}}
                )
