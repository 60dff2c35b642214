"""A paper's methods section, from the settings used and the steps that really ran."""

from collections.abc import Iterator
from typing import Any

from rulekit.evaluate.bootstrap import N_REPLICATES
from rulekit.evaluate.rule_evidence import FEWEST
from rulekit.explain.agreement import NOISE_LEVEL, STANDARD_ERRORS
from rulekit.explain.sentences import in_series
from rulekit.models.registry import MODELS
from rulekit.models.resampling import RESAMPLERS
from rulekit.report.table import Table
from rulekit.report.wording import model_name
from rulekit.study.methods import WRITTEN
from rulekit.study.results import Result
from rulekit.study.settings import Settings
from rulekit.study.steps.selection import RANKERS
from rulekit.task.build import WINDOW_YEARS
from rulekit.task.follow_up import GRACE_YEARS

_SPLITS = {
    "person": "About {} of the people, drawn at random within each first diagnosis or class,",
    "latest": "The latest entrants, about {} of the people,",
    "centre": "Whole centres, chosen at random to hold about {} of the people,",
}
_IMPUTERS = {
    "mean": "the mean or the commonest level",
    "median": "the median or the commonest level",
    "knn": "values from the nearest neighbours",
    "iterative": "values from chained regressions",
    "forest": "values from chained forests",
}
_OUTLIERS = {
    "pool": "Categories held by under {} were pooled, and measurements other than clinical "
    "scores were clipped at the 1.5 IQR fences.",
    "mode": "Levels held by under {} were replaced by the commonest, and continuous variables "
    "were clipped at the 1.5 IQR fences.",
    "none": "Outliers were left as they were.",
}


def methods_paragraphs(result: Result) -> list[str]:
    writers = (
        _data,
        _outcome,
        _split,
        _selection,
        _classifiers,
        _rules,
        _agreement,
        _measures,
        _external,
    )
    return [text for write in writers if (text := " ".join(write(result)))]


def settings_table(settings: Settings) -> Table:
    default = dict(_flat(Settings().recorded()))
    rows = [(name, text) for name, text in _flat(settings.recorded()) if default.get(name) != text]
    return Table("Settings that differ from the defaults", ("Setting", "Value"), rows, words=(0, 1))


def _data(result: Result) -> Iterator[str]:
    for found in result.cohorts:
        kind = "Made-up data in the format of" if found.synthetic else "Data from"
        yield f"{kind} {found.name} held {found.people:,} people and {found.visits:,} visits."
    yield f"They were analysed with rulekit {result.version}, with the seed {result.seed}."
    if result.settings.where:
        yield f"People were eligible if {' and '.join(result.settings.where)}."
    yield "Everyone eligible was used, and no sample size was calculated."


def _outcome(result: Result) -> Iterator[str]:
    tasks = [found.task for found in result.tasks]
    yield "The questions were:" if len(tasks) > 1 else "The question was:"
    yield f"{'; '.join(task.title for task in tasks)}."
    if tasks[0].subset == "target":
        return
    yield "Predictors came from each person's first visit."
    if any("AD" in task.classes and task.subset != "five_stage" for task in tasks):
        cause = (
            "of any cause" if result.settings.dementia == "any" else "with Alzheimer's as a cause"
        )
        yield f"AD meant dementia {cause}."
    if any(task.horizon and not task.weighted for task in tasks):
        prevalent = "kept" if result.settings.keep_prevalent else "left out"
        yield (
            f"A later diagnosis was that of the visit nearest the horizon, within "
            f"{12 * WINDOW_YEARS:g} months, and people with dementia at first were {prevalent}."
        )
    if any(task.weighted for task in tasks):
        yield (
            "For progression, the visit nearest the horizon stood for it if within "
            f"{12 * GRACE_YEARS:g} months. People with a known outcome were weighted by the "
            "inverse of their Kaplan-Meier chance of staying in follow-up, estimated within halves "
            "of severity and age where numbers allowed, with death treated as loss. Anyone whose "
            "event came between visits on either side of the horizon was in neither class. Their "
            "weight went to those who progressed, with the chance that an onset anywhere between "
            "the visits fell by the horizon, and otherwise to the stable."
        )


def _split(result: Result) -> Iterator[str]:
    settings = result.settings
    if not any(found.split for found in result.tasks):
        yield "The rules came from a saved model, and were not fitted again."
        return
    yield _SPLITS[settings.split].format(_share(settings.test_share))
    yield "were held out as test people. Nothing was fitted or chosen on them."
    if any(found.cross_validation for found in result.tasks):
        yield (
            f"In {settings.cv}-fold cross-validation by person, every step was repeated in each "
            "fold, and the held-out predictions were pooled."
        )


def _selection(result: Result) -> Iterator[str]:
    if not any(found.selection for found in result.tasks):
        return
    prepare, chosen = result.settings.prepare, result.settings.selection
    yield (
        f"Variables and training people with over {_share(prepare.max_missing)} missing were "
        f"dropped, as were variables in which under {prepare.min_differing} people differed from "
        "the commonest value."
    )
    if prepare.max_same is not None:
        yield f"So were variables with one value in {_share(prepare.max_same)} of people or more."
    kept = "more associated with the outcome" if prepare.keep == "outcome" else "listed first"
    if prepare.cramers_v < 1:
        yield (
            f"Of two variables with a bias-corrected Cramér's V over {prepare.cramers_v:g}, the "
            f"one {kept} was kept."
        )
    if chosen.method == "boruta":
        importance = "out-of-bag" if chosen.importance == "oob" else "Gini"
        yield (
            f"Boruta then selected variables, with {chosen.trees:,} trees, up to {chosen.rounds} "
            f"rounds, {importance} importance and an alpha of {chosen.alpha:g}."
        )
    if chosen.method == "rfe":
        folds = result.settings.inner_folds
        size = chosen.n_features or f"the number with the best AUC in {folds} training folds"
        ranker = MODELS[RANKERS[chosen.ranker]].title
        yield f"Recursive elimination, ranked by {ranker}, then cut the variables to {size}."
    if chosen.reuse_baseline and any(t.task.horizon and not t.task.weighted for t in result.tasks):
        yield "Later diagnoses reused the selection made for the first visit's diagnosis."


def _classifiers(result: Result) -> Iterator[str]:
    settings = result.settings
    scores = [score for found in result.tasks for score in found.scores]
    scores += [s for found in result.tasks if found.validation for s in found.validation.scores]
    names = [score.model for score in scores]
    names += [found.agreement.model for found in result.tasks if found.agreement]
    names += ["svm" for found in result.tasks if found.agreement and found.agreement.common_score]
    if not names:
        return
    fitted = in_series(_classifier(name, settings) for name in names)
    yield f"We fitted these classifiers: {fitted}."
    yield _OUTLIERS[settings.outliers].format(_share(settings.prepare.rare_share))
    yield f"Missing values were replaced by {_IMPUTERS[settings.prepare.imputer]}."
    if scaled := [model_name(name) for name in names if MODELS[name].scaled]:
        yield (
            f"For {in_series(scaled)}, variables were standardised, and a two-valued one was "
            "divided by half its range instead of its standard deviation."
        )
    if "rf" in names and not settings.tune and settings.rf.max_leaves is None:
        yield (
            "Each tree of the forest was limited to one leaf for every 20 training rows, and that "
            "limit was kept between 16 and 256."
        )
    if settings.tune and any(set(MODELS[n].grid) - set(settings.parameters(n)) for n in names):
        yield f"Hyperparameters were tuned for AUC in {settings.inner_folds} training folds."
    if (resampler := settings.prepare.resampler) == "none":
        yield "No class was over- or under-sampled."
    else:
        yield (
            f"The classifiers' training rows were evened out by {RESAMPLERS[resampler]}. Rules, "
            "baselines and test people were not."
        )


def _classifier(name: str, settings: Settings) -> str:
    chosen = ", ".join(
        f"{key} = {'unbounded' if value is None else value}"
        for key, value in settings.parameters(name).items()
    )
    return f"{MODELS[name].title} ({model_name(name)}{'; ' * bool(chosen)}{chosen})"


def _rules(result: Result) -> Iterator[str]:
    settings = result.settings
    fitted = [method for found in result.tasks for method in found.methods if not method.refused]
    if any(rule.method == WRITTEN for found in result.tasks for rule in found.rules):
        yield "Rules written by hand were counted as they stood, on observed values."
    if not fitted:
        return
    names = in_series(model_name(method.method) for method in fitted)
    yield f"Rules were learned on the selected variables by these methods: {names}."
    yield (
        "They were counted on observed values. A rule that missing values left open was "
        "undecided: it covered nobody, and added its training mean to a prediction."
    )
    if searches := [method.search for method in fitted if method.search]:
        limits = "; or, depending on the question, ".join(
            dict.fromkeys(
                f"support {s.min_support:g}, confidence {s.min_confidence:g}, lift {s.min_lift:g}"
                for s in searches
            )
        )
        length = searches[0].max_length
        yield f"Association rules had up to {length} conditions. Their lower limits were {limits}."
        if any(search.relaxed for search in searches):
            yield "The limits were relaxed for a class with no rule, as noted under the rules."
    if any(method.method == "sirus" for method in fitted):
        how = (
            "penalised logistic regression" if settings.sirus.combine == "logistic" else "the mean"
        )
        yield f"The SIRUS rules were combined by {how}."
    if any(method.stability for method in fitted):
        yield f"Stability was measured over {settings.resamples} refits on random halves."


def _agreement(result: Result) -> Iterator[str]:
    if explained := [found.agreement for found in result.tasks if found.agreement]:
        yield (
            f"Each condition was checked against SHAP and LIME values of "
            f"{model_name(explained[0].model)}, for up to {max(a.n_people for a in explained):,} "
            "random training people, with more added for rare rules. It agreed if its variable "
            "pushed the covered people toward the rule's class, by over "
            f"{STANDARD_ERRORS:g} standard errors more than those who failed the condition, and if "
            "it was tied to the class in training, given the rule's other conditions, at "
            f"p \N{LESS-THAN OR EQUAL TO} {NOISE_LEVEL:g}. That p-value was twice the smaller of "
            "Fisher's and the exact Mantel-Haenszel two-sided tests, on head counts."
        )


def _measures(result: Result) -> Iterator[str]:
    groups = [group for found in result.tasks for group in (found, found.validation) if group]
    if baselines := [model_name(score.model) for group in groups for score in group.baselines]:
        yield (
            "Each person was called the class of highest predicted risk. Accuracy, "
            f"discrimination and net benefit were set beside those of {in_series(baselines)}. "
            f"Intervals for accuracy and AUC are from {N_REPLICATES:,} Bayesian bootstrap "
            "replicates by person."
        )
    if any(found.rules for found in result.tasks):
        yield (
            "A rule's confidence has Wilson's interval. Its p-value is from Fisher's one-sided "
            "test on the test people, with Holm's correction within its method. Both use effective "
            "counts where rows are weighted or repeat."
        )
    if any(found.exhibits for found in result.tasks):
        yield "Further analyses are described beside their tables."
    if any(rule.prognosis for found in result.tasks for rule in found.rules):
        yield "Cumulative incidence is the Aalen-Johansen estimate. Recorded deaths competed."


def _external(result: Result) -> Iterator[str]:
    validated = [found.validation for found in result.tasks if found.validation]
    if not validated or result.external_data is None:
        yield "No external validation was done."
        return
    yield f"External validation used {result.external_data.name}."
    if any(validation.scores for validation in validated):
        yield "Classifiers were refitted on training people, with the variables in both cohorts."
    yield (
        f"Rules were frozen. One was judged if it covered at least {FEWEST} people, and the cohort "
        f"held at least {FEWEST} in its class and {FEWEST} outside it. "
        "A rule failed if the 95% interval of its likelihood ratio reached down to 1. "
        "Otherwise it replicated if the log of that ratio was at least half the held-out one, and "
        "was weaker if not. A held-out ratio that was unknown or not above 1 set no such bar."
    )
    yield from dict.fromkeys(validation.notes[0] for validation in validated)


def _share(share: float) -> str:
    return f"{100 * share:g}%"


def _flat(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield (
                prefix + name,
                ", ".join(map(str, value)) if isinstance(value, list) else str(value),
            )
