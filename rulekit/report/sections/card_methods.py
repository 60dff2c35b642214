"""How the score card was derived and validated, as paragraphs of a paper's methods."""

from collections.abc import Iterator

from rulekit._text import percent, plural
from rulekit.evaluate.survival.sample_size import EXPECTED_R2
from rulekit.study.results import Result
from rulekit.study.score.frozen import EVENTS_FOR_A_SLOPE
from rulekit.study.score.result import CardResult
from rulekit.study.score.trials import EVENTS_IN_A_CENTRE, SHARE_TO_POOL
from rulekit.study.settings import Settings


def card_methods(result: Result) -> list[str]:
    cards = [answer.card for answer in result.tasks if answer.card]
    if not cards:
        return []
    paragraphs = [_measures(cards)]
    if cards[0].development:
        paragraphs[:0] = _derivation(cards, result.settings), _validation(cards)
    if cards[0].recalibration:
        paragraphs.append(_recalibration(cards[0]))
    return [" ".join(sentences) for sentences in paragraphs]


def _derivation(cards: list[CardResult], settings: Settings) -> Iterator[str]:
    yield f"The score card was fitted on everyone, with at most {plural(settings.items, 'item')}."
    yield (
        "Its sample size was judged by Riley's criteria (Stat Med 2019;38:1276), for a Nagelkerke "
        f"R\N{SUPERSCRIPT TWO} of {EXPECTED_R2}."
    )
    both = " in either cohort" if any(card.external for card in cards) else ""
    yield f"Variables over {percent(settings.prepare.max_missing)} missing{both} were left out."
    if settings.keep:
        yield f"These were forced in: {', '.join(settings.keep)}."
    yield (
        "Each variable's effect was a penalised step function on bins with round edges. Variables "
        "were added one at a time by their Bayes factor, passing over any that would reverse its "
        "unadjusted direction. Each curve was cut into at most five bands, monotone unless the "
        "data clearly showed a turn. The bands' heights were scaled to at most ten points and "
        "rounded. The baseline risk and one slope, shrunk for smoothing and selection, were then "
        "fitted on the total."
    )
    if any(card.design.over_time for card in cards):
        yield (
            "Over time the model was Fine and Gray's, which is Cox's where nothing competes. The "
            "slope used follow-up to the latest of five years, the horizon and the fiftieth event, "
            "with censoring weights by risk group. Ties were Breslow's, unless an outcome tied on "
            "average with over 2% of those at risk, when Prentice and Gloeckler's model for "
            "grouped times gave the risks and hazard ratios."
        )
    if not all(card.design.over_time for card in cards):
        yield "For two classes the model was logistic."
    yield "A blank item added its mean points. Anyone with over half blank was given no risk."


def _validation(cards: list[CardResult]) -> Iterator[str]:
    repeats = sorted({card.design.n_repeats for card in cards})
    times = f"{repeats[0]} to {repeats[-1]} times" if repeats[1:] else plural(repeats[0], "time")
    yield (
        "The choice of variables, bands, points and risks was redone in each fold of a "
        f"{cards[0].design.n_folds}-fold cross-validation by person, run {times}."
    )
    if any(card.models[0].centres for card in cards):
        yield (
            f"It was also redone without each centre in turn, merging those too small to expect "
            f"{EVENTS_IN_A_CENTRE} events. The centres' results were pooled by random effects "
            "(DerSimonian and Laird, with Hartung and Knapp's interval), taking variances to be "
            "inversely proportional to size. Calibration intercept and slope, and any measure at "
            f"a time reached by centres with under {percent(SHARE_TO_POOL)} of the people, came "
            "from all centres at once, with errors clustered by centre."
        )
    if external := next((card.external for card in cards if card.external), None):
        yield f"The final card was applied unchanged to {external.name}."
    others = dict.fromkeys(model.title for card in cards for model in card.models[1:])
    yield f"It was compared, on the same people, with: {'; '.join(others)}."
    yield "Regressions had linear terms, a ridge penalty and the mean for a missing value."
    if any(card.tiers for card in cards):
        yield "Each kind of test was judged by cards with and without it, in those who had it."
        yield "Those cards were fitted on everyone, and cross-validated in the same folds."


def _measures(cards: list[CardResult]) -> Iterator[str]:
    if any(card.design.over_time for card in cards):
        yield (
            "Concordance paired each person who had the event with everyone followed longer and "
            "everyone with a competing event. At each time, the AUC, Brier score, ratio of "
            "observed to expected and net benefit were weighted by the inverse Kaplan-Meier chance "
            "of still being followed, "
            "within up to ten strata of the card's risk. Calibration intercept and slope "
            "came from pseudo-values, with a complementary log-log link. A group's observed risk "
            "was its Aalen-Johansen estimate. Median follow-up was by reverse Kaplan-Meier."
        )
    if not all(card.design.over_time for card in cards):
        yield "For two classes, calibration intercept and slope came from logistic regression."
    yield "The card's 95% intervals and paired differences came from influence functions."
    if cards[0].development:
        yield "In cross-validation, people were ranked only against others in their own fold."
    elif len(cards[0].models) > 1:
        yield "What it was compared with was fitted on the new people, and cross-validated."


def _recalibration(card: CardResult) -> Iterator[str]:
    yield (
        "The points were kept and the baseline risk refitted. So was the slope on the total, given "
        f"{EVENTS_FOR_A_SLOPE} events or a difference from the saved slope at p < 0.05."
    )
    yield f"The updated card was judged by {card.design.n_folds}-fold cross-validation."
