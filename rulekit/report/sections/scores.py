"""Tables and curves of models beside their baselines, for any one group of people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from rulekit._text import in_series
from rulekit.evaluate.estimate import CHANCE
from rulekit.evaluate.measures import Score
from rulekit.report.blocks import Blocks, Figure
from rulekit.report.figures import curves
from rulekit.rules.registry import METHODS
from rulekit.rules.wording import outcome_name
from rulekit.study.overview import TaskOverview
from rulekit.study.table import Prominence, Row, Table, Tally
from rulekit.study.tables.names import model_name, model_phrase, unit

_FEATURES = {"all": "all variables", "common": "agreed variables", "without_cdr": "without the CDR"}
_RATES = {"sensitivity": "sensitivity", "specificity": "specificity", "PPV": "ppv", "NPV": "npv"}
_MOST_CURVES = 4


def score_name(score: Score) -> str:
    if score.features in {"selected", "baseline"}:
        return model_name(score.model)
    return f"{model_name(score.model)}, {_FEATURES.get(score.features, score.features)}"


@dataclass(frozen=True)
class Scoreboard:
    """The models that were measured on the same ``people``, who are named in every title.

    ``suffix`` ends the name of each file.
    """

    models: Sequence[Score]
    baselines: Sequence[Score]
    task: TaskOverview
    people: str
    suffix: str = ""

    @property
    def everything(self) -> list[Score]:
        return [*self.models, *self.baselines]

    @property
    def selected(self) -> list[Score]:
        return [score for score in self.models if score.features == "selected"]

    @property
    def varying(self) -> list[Score]:
        """The baselines that tell people apart at all."""
        return [score for score in self.baselines if score.performance.auc != CHANCE]

    def blocks(self, level: Prominence, curves_level: Prominence = "main") -> Blocks:
        if not self.models:
            return
        if any(score.model in METHODS for score in self.models):  # the rules are the point
            on_all = [score for score in self.models if score.features == "all"]
            others = [score for score in self.models if score.features != "all"]
            yield replace(self, models=others).overview(level)
            if on_all:
                board = replace(self, models=on_all, suffix=f"-all{self.suffix}")
                yield board.overview("detail", "Classifiers on all variables")
        else:
            yield self.overview(level)
        yield from self._curves(curves_level)
        yield from (self._accuracy(), self._rates(), self._calibration(), self._confusion())
        yield from (self._changed(), self._subgroups())

    def overview(self, level: Prominence, title: str = "Models") -> Table:
        rows: list[Row] = [
            {
                "model": score_name(score),
                "AUC": score.performance.estimate("auc"),
                "gain in AUC": score.gain.auc if score.gain else "",
                "calibration slope": ""
                if score.features == "baseline"
                else score.calibration.slope,
            }
            for score in (*self.models, *self.varying)
        ]
        gains = [score.gain.auc_over for score in self.models if score.gain and self.varying]
        if not gains:
            rows = [{key: row[key] for key in row if key != "gain in AUC"} for row in rows]
        notes = ["AUC runs from 0.5 (chance) to 1."]
        if len(self.task.classes) > 2:
            notes.append("It is the mean over the classes, each against the rest.")
        notes += [f"Gains are over {model_phrase(over)}." for over in gains[:1]]
        notes += ["A slope under 1 means probabilities are too extreme.", *self._model_notes()]
        formats = {"AUC": ".2f", "gain in AUC": "+.2f", "calibration slope": ".2f"}
        return self._table("models", title, rows, notes, formats, level)

    def _model_notes(self) -> list[str]:
        notes = []
        if approximate := [model_name(score.model) for score in self.models if score.approximate]:
            notes.append(f"{in_series(approximate)} used an approximate kernel.")
        return notes + self._left_out(self.models)

    def _left_out(self, scores: Sequence[Score]) -> list[str]:
        whom = f"of the {self.task.at_risk:,} at risk" if self.task.at_risk else unit(self.task)
        return [
            f"{score_name(score)} is measured on {score.performance.n:,}: it leaves out "
            f"{score.withheld:,} {whom} with too many blanks."
            for score in scores
            if score.withheld
        ]

    def _curves(self, level: Prominence) -> Blocks:
        drawn, outcome = [*self.selected[:_MOST_CURVES], *self.varying], self._outcome
        yield self._figure(
            "calibration",
            "Calibration",
            f"Each dot is a group with a similar predicted probability of {outcome}. On the "
            "diagonal the probability is right; above it, too low; below it, too high.",
            partial(curves.plot_calibration, drawn),
            level,
        )
        if self.task.is_risk and any(score.net_benefit for score in drawn):
            yield self._figure(
                "decision",
                "Net benefit",
                f"The gain from acting on everyone whose probability of {outcome} reaches a "
                "threshold: true cases per person, less a cost for false alarms. Below zero, "
                "acting does harm.",
                partial(curves.plot_net_benefit, drawn),
                level,
            )
        caption = f"For {outcome} against the rest. The diagonal is chance."
        yield self._figure("roc", "ROC curves", caption, partial(curves.plot_roc, drawn), "detail")

    def _accuracy(self) -> Table:
        rows: list[Row] = [
            {
                "model": score_name(score),
                "accuracy": score.performance.estimate("accuracy"),
                "gain": score.gain.accuracy if score.gain else "",
                "McNemar's p": score.gain.mcnemar_p if score.gain else "",
                "F1": score.performance.f1,
                "Brier": score.performance.brier,
            }
            for score in self.everything
        ]
        gains = [score.gain.accuracy_over for score in self.models if score.gain]
        notes = ["Accuracy is the share of people whose most likely class was their true one."]
        notes += [f"Gains are over {model_phrase(over)}." for over in gains[:1]]
        notes.append("The Brier score is the mean squared error of the probabilities.")
        notes += [
            f"Tuned for {score_name(s)}: {', '.join(f'{k}={v}' for k, v in s.tuned.items())}."
            for s in self.models
            if s.tuned
        ]
        formats = {"accuracy": ".1%", "gain": "+.1%", "McNemar's p": "p", "F1": ".2f"}
        return self._table("accuracy", "Accuracy", rows, notes, formats)

    def _rates(self) -> Table:
        rows: list[Row] = [
            {"model": score_name(score)}
            | {column: score.performance.estimate(name) for column, name in _RATES.items()}
            for score in self.everything
        ]
        notes = [
            f"{self._about} Sensitivity is also called recall. PPV (precision) and NPV are the "
            "shares of positive and of negative predictions that were right."
        ]
        title = "Sensitivity, specificity and predictive values"
        return self._table("rates", title, rows, notes, dict.fromkeys(_RATES, ".0%"))

    def _calibration(self) -> Table:
        corrected = any(score.recalibrated for score in self.selected)
        rows: list[Row] = []
        for score in self.selected:
            fit = score.calibration
            rows.append({"model": score_name(score), "predicted": fit.predicted})
            rows[-1] |= {"observed": fit.observed, "intercept": fit.intercept}
            if corrected:
                rows[-1]["corrected"] = score.recalibrated.intercept if score.recalibrated else ""
        notes = ["An intercept above 0 means that the probabilities are too low on the whole."]
        if corrected:
            notes.append(
                "Corrected is the intercept after allowing for this cohort's class shares."
            )
        formats = {"predicted": ".0%", "observed": ".0%", "intercept": ".2f", "corrected": ".2f"}
        title = f"Predicted and observed {self._outcome}"
        return self._table("calibration", title, rows, notes, formats)

    def _confusion(self) -> Table:
        rows: list[Row] = [
            {"model": score_name(score), "true class": truth}
            | {f"predicted {label}": n for label, n in zip(self.task.classes, counts, strict=True)}
            for score in self.models
            for truth, counts in zip(self.task.classes, score.performance.confusion, strict=True)
        ]
        notes = ["Head counts, with no weight for dropout."] if self.task.weighted else []
        return self._table("confusion", "Confusion matrices", rows, notes, {})

    def _changed(self) -> Table:
        rows: list[Row] = [
            {
                "model": score_name(score),
                "people": Tally(score.changed.n, score.performance.n),
                "accuracy": score.changed.estimate("accuracy"),
            }
            for score in self.everything
            if score.changed
        ]
        title = "Where the diagnosis changed"
        return self._table("changed", title, rows, [], {"accuracy": ".0%"})

    def _subgroups(self) -> Table:
        scores = [score for score in self.selected if score.subgroups]
        rows: dict[tuple[str, str], Row] = {}
        for score in sorted(scores, key=lambda score: score.withheld):  # the first gives the counts
            for group in score.subgroups:
                empty: Row = {"group": f"{group.grouping}: {group.level}"}
                empty |= {"people": group.n} | {score_name(each): "" for each in scores}
                row = rows.setdefault((group.grouping, group.level), empty)
                figures = group.performance
                row[score_name(score)] = figures.estimate("auc") if figures else "too few"
        formats = {score_name(score): ".2f" for score in scores}
        notes = self._left_out(scores)
        return self._table("subgroups", "AUC by subgroup", list(rows.values()), notes, formats)

    @property
    def _outcome(self) -> str:
        return outcome_name(self.task.positive)

    @property
    def _about(self) -> str:
        if len(self.task.classes) == 2:
            return f"For {self._outcome}."
        return "Means over the classes, each against the rest."

    def _table(
        self,
        name: str,
        title: str,
        rows: Sequence[Row],
        notes: Sequence[str],
        formats: dict[str, str],
        level: Prominence = "detail",
    ) -> Table:
        title = f"{title}: {self.people}"
        return Table(name + self.suffix, title, rows, notes=notes, formats=formats, level=level)

    def _figure(
        self, name: str, title: str, caption: str, draw: Callable[..., object], level: Prominence
    ) -> Figure:
        title = f"{title}: {self.people}"
        return Figure(name + self.suffix, title, caption, draw, curves.CURVES_SIZE, level)
