"""What a result means, in a few plain sentences.

They say what was found, whether it beats what a clinician already knows, whether it held in
another cohort, and the main caution.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rulekit._text import in_series, plural
from rulekit.evaluate.estimate import CHANCE, Estimate
from rulekit.evaluate.rule_evidence import OVERLAP_CAVEAT
from rulekit.rules.registry import WRITTEN
from rulekit.study.score.verdict import RATIO_TOLERATED, SLOPE_TOLERATED
from rulekit.study.score.verdict import sentences as card_sentences
from rulekit.study.table import written
from rulekit.study.tables.leading import headline, lead_task, leading_external, leading_scores
from rulekit.study.tables.names import cohort_name, home_name, measured_people, model_phrase

if TYPE_CHECKING:
    from rulekit.evaluate.measures import Score
    from rulekit.study.overview import CohortOverview
    from rulekit.study.results import Result, TaskResult
    from rulekit.study.steps.rules import MeasuredRule

LEAST_STABILITY = 0.2
_SIGNIFICANCE = 0.05
_VERDICTS = {
    "replicated": "replicated",
    "weaker": "held more weakly",
    "external only": "held only there",
    "inconclusive": "stayed inconclusive",
    "failed": "failed",
}


def finding(result: Result) -> tuple[str, ...]:
    """Return the sentences with which a result opens."""
    if len(result.tasks) == 1:
        return task_finding(result, result.tasks[0])
    return tuple(_across_tasks(result))


def task_finding(result: Result, answer: TaskResult) -> tuple[str, ...]:
    """Return the sentences about one task: about its score card, if it has one."""
    if answer.card:
        sentences = [*card_sentences(answer.card)]
        is_said = any(sentence.startswith("The CDR is scored") for sentence in sentences)
        sentences += _without_cdr(answer) if is_said else _circularity(answer)
        if answer.split and answer.rules:
            sentences += _selection_failed(result, answer)
            sentences += (*_rules_held(result, answer), *_verdicts(result, answer.rules))
        return (*sentences, *_not_independent(answer))
    if result.command == "select":
        return (*_selection(result, answer), *_circularity(answer))
    writers = _selection_failed, _performance, _rules_held, _elsewhere, _cautions
    return tuple(sentence for write in writers for sentence in write(result, answer))


def is_doubtful(rule: MeasuredRule) -> bool:
    """Whether a rule seldom came back in resamples, or both explainers contradict it."""
    is_unstable = rule.stability is not None and rule.stability < LEAST_STABILITY
    return is_unstable or rule.shap == rule.lime == "disagree"


def _selection(result: Result, answer: TaskResult) -> Iterator[str]:
    if (selection := answer.selection) is None or answer.split is None:
        return
    if selection.fell_back:
        yield from _selection_failed(result, answer)
        return
    people = f"{sum(answer.split.train.values()):,} training people in {home_name(result, answer)}"
    total = plural(len(answer.task.codebook), "variable")
    yield f"Of {total}, {len(selection.selected):,} were kept, on {people}."
    ranked = [row.variable for row in selection.importances if row.variable in selection.selected]
    if labels := [answer.task.codebook[name].label for name in ranked[:3]]:
        yield f"The most important: {'; '.join(labels)}."
    yield "Selection does not show how well they predict, here or in another cohort."


def _selection_failed(result: Result, answer: TaskResult) -> Iterator[str]:
    if answer.selection and answer.selection.fell_back:
        yield (
            f"Nothing was found in selection: no variable beat chance in "
            f"{home_name(result, answer)}. The best few were kept only to let the study go on."
        )


def _performance(result: Result, answer: TaskResult) -> Iterator[str]:
    if answer.methods and not answer.rules:
        yield "No rule was found."
    if not (scores := leading_scores(answer)):
        return
    lead, *others = scores
    people = measured_people(lead, answer.task, "test")
    if answer.headline == "cross-validation":
        people = f"repeated cross-validation of {measured_people(lead, answer.task)}"
    rest = in_series(f"{model_phrase(s.model)} {written(s.performance.auc)}" for s in others)
    if len(aucs := [s.performance.auc for s in others if s.performance.auc is not None]) > 2:
        rest = f"the others {' to '.join(dict.fromkeys(map(written, (min(aucs), max(aucs)))))}"
    figures = (
        f"{model_phrase(lead.model)} had an AUC of {written(_auc(lead))} in {people} from "
        f"{home_name(result, answer)}{f' ({rest})' if others else ''}"
    )
    if all(_auc(score).value is None for score in scores):
        yield f"The AUC could not be measured in {people}, who lack one of the classes."
    elif not any(_auc(score).is_above(CHANCE) for score in scores):
        yield f"Nothing was found that clearly beats chance: {figures}."
    else:
        chance = "" if _auc(lead).is_above(CHANCE) else ", which does not clearly beat chance"
        yield f"{figures[0].upper()}{figures[1:]}{chance}."
        if gain := _gain(lead, answer.baselines):
            yield f"That is {gain}."
        else:
            yield "No clinical baseline was recognised in these data, so it is not set against one."


def _gain(score: Score, baselines: Sequence[Score]) -> str:
    """Set the AUC against the strongest baseline's, or return "" if that is only the base rate."""
    if score.gain is None or score.gain.auc.value is None:
        return ""
    if all(baseline.model == "majority" for baseline in baselines):
        return ""
    gain, over = score.gain.auc, score.gain.auc_over
    verdict = "better than" if gain.is_above(0) else "not clearly different from"
    if gain.is_below(0):
        verdict = "worse than"
    theirs = next(baseline.performance.auc for baseline in baselines if baseline.model == over)
    if score.withheld:  # the gain is among those whom the model scores
        theirs = (score.performance.auc or 0) - score.gain.auc.value
    return (
        f"{verdict} {model_phrase(over)} ({written(theirs)}): a difference of "
        f"{written(gain, '+.3f')}"
    )


def _rules_held(result: Result, answer: TaskResult) -> Iterator[str]:
    if not (answer.rules and answer.split):
        return
    held = sum(r.p_corrected is not None and r.p_corrected < _SIGNIFICANCE for r in answer.rules)
    sentence = f"Of {_counted(answer.rules)}, {held or 'none'} clearly held in the test people"
    if doubtful := sum(map(is_doubtful, answer.rules)):
        verb = "is" if doubtful == 1 else "are"
        sentence += f"; {doubtful} {verb} set apart as unstable or contradicted"
    yield f"{sentence}."


def _counted(rules: Sequence[MeasuredRule]) -> str:
    """Count rules as the tables list them, where two methods may each list the same one."""
    distinct = len({each.rule for each in rules})
    return plural(len(rules), "rule") + (f" ({distinct} distinct)" if distinct < len(rules) else "")


def _elsewhere(result: Result, answer: TaskResult) -> Iterator[str]:
    if (validation := answer.validation) is None or result.external_data is None:
        if answer.rules or answer.scores:
            yield "Nothing here was tested in another cohort."
        return
    other = cohort_name(result.external_data)
    if (score := leading_external(answer)) and score.performance.auc is not None:
        gain = _gain(score, validation.baselines)
        if not _auc(score).is_above(CHANCE):
            gain = "which does not clearly beat chance"
        people = measured_people(score, validation.task)
        yield (
            f"In {people} from {other}, {model_phrase(score.model)} "
            f"had an AUC of {written(_auc(score))}{f', {gain}' if gain else ''}."
        )
    elif not any(rule.method == WRITTEN for rule in answer.rules):
        yield f"No model could be measured as a whole in {other}."
    yield from _verdicts(result, answer.rules)
    yield from _not_independent(answer)


def _not_independent(answer: TaskResult) -> list[str]:
    """A validation's first note is on whether the cohorts overlap. Only the usual one may wait."""
    notes = answer.validation.notes[:1] if answer.validation else ()
    return [note for note in notes if note != OVERLAP_CAVEAT]


def _verdicts(result: Result, rules: Sequence[MeasuredRule]) -> Iterator[str]:
    verdicts = Counter(rule.verdict for rule in rules if rule.verdict)
    if not verdicts or result.external_data is None:
        return
    counts = [f"{verdicts[name]} {words}" for name, words in _VERDICTS.items() if verdicts[name]]
    if unjudged := sum(n for name, n in verdicts.items() if name not in _VERDICTS):
        counts.append(f"{unjudged} could not be judged")
    total, other = _counted([r for r in rules if r.verdict]), cohort_name(result.external_data)
    yield f"Of {total} applied unchanged to {other}, {in_series(counts)}."


def _cautions(result: Result, answer: TaskResult) -> Iterator[str]:
    yield from _circularity(answer)
    if not answer.task.is_risk:
        yield (
            "These people were chosen by their later diagnosis, so the figures compare groups and "
            "are nobody's risk."
        )
    elif (score := leading_external(answer)) and result.external_data:
        fit, fault = score.calibration, ""
        if fit.predicted and fit.observed.is_off(fit.predicted, RATIO_TOLERATED):
            predicted, seen = written(fit.predicted, ".0%"), written(fit.observed, ".0%")
            fault = f"{predicted} {fit.label} was predicted and {seen} seen"
        elif fit.slope.is_off(1, SLOPE_TOLERATED):
            fault = f"the calibration slope is {written(fit.slope)}, where 1 is right"
        if fault:
            yield (
                f"The probabilities from {model_phrase(score.model)} do not carry over to "
                f"{cohort_name(result.external_data)}: {fault}."
            )


def _circularity(answer: TaskResult) -> Iterator[str]:
    if not set(answer.task.circular) & set(answer.variables):
        return
    yield "The CDR is scored at the same visit, so whatever rests on it restates the diagnosis."
    yield from _without_cdr(answer)


def _without_cdr(answer: TaskResult) -> Iterator[str]:
    if score := answer.without_cdr:
        yield f"Without the CDR, {model_phrase(score.model)} had an AUC of {written(_auc(score))}."


def _across_tasks(result: Result) -> Iterator[str]:
    lead = lead_task(result)
    if lead.card:
        first, *rest = card_sentences(lead.card)
        yield from (f"{lead.task.title}: {first[0].lower()}{first[1:]}", *rest)
    headlines = [each for each in map(headline, result.tasks) if each]
    here = _beaten([each.gain for each in headlines], result.data)
    models = " or ".join(dict.fromkeys(model_phrase(each.model) for each in headlines))
    sentence = f"The leading model ({models}) clearly beat the strongest baseline {here}"
    if result.external_data is None:
        yield from (f"{sentence}.", "Nothing was tested in another cohort.")
    else:
        there = _beaten([each.external_gain for each in headlines], result.external_data)
        yield f"{sentence}, and {there}."
        yield from _verdicts(result, [rule for answer in result.tasks for rule in answer.rules])
        yield from dict.fromkeys(note for t in result.tasks for note in _not_independent(t))
    if without := [(t.without_cdr, t.task.title) for t in result.tasks if t.without_cdr]:
        aucs = in_series(f"{written(s.performance.auc)} for {title}" for s, title in without)
        models = in_series(model_phrase(score.model) for score, _ in without)
        yield (
            "Rules for the diagnosis at the same visit restate the CDR that was scored there. "
            f"Without it, {models} had an AUC of {aucs}."
        )


def _beaten(gains: Sequence[Estimate | None], cohort: CohortOverview) -> str:
    measured = [gain for gain in gains if gain and gain.interval]
    beaten = sum(gain.is_above(0) for gain in measured)
    questions = plural(len(measured), "question")
    worse = sum(gain.is_below(0) for gain in measured)
    text = f"in {beaten or 'none'} of {questions} measured in {cohort_name(cohort)}"
    return f"{text} (clearly worse in {worse})" if worse else text


def _auc(score: Score) -> Estimate:
    return score.performance.estimate("auc")
