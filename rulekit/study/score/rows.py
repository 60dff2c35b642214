"""A card and its evidence as flat rows, for ``Result.frames``."""

from collections.abc import Iterator
from typing import Any

from rulekit.study.score.result import CardResult
from rulekit.study.table import flattened

_MEASURES = ("auc", "brier", "observed_expected", "intercept", "slope")


def band_rows(card: CardResult | None) -> Iterator[dict[str, Any]]:
    for item in card.card.items if card else ():
        for band in item.bands:
            yield {
                "variable": item.variable,
                "label": item.label,
                "band": band.text,
                "points": band.points,
            }


def risk_rows(card: CardResult | None) -> Iterator[dict[str, Any]]:
    return (dict(vars(risk)) for risk in (card.card.risks if card else ()))


def model_rows(card: CardResult | None) -> Iterator[dict[str, Any]]:
    for model in card.models if card else ():
        for people in ("internal", "centres", "external"):
            assessed = getattr(model, people)
            for at in assessed.by_time if assessed else ():
                yield flattened(
                    {"model": model.model, "people": people, "n": assessed.n}
                    | {"events": assessed.events, "concordance": assessed.concordance}
                    | {"years": at.years, **{name: getattr(at, name) for name in _MEASURES}}
                )
