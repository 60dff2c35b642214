"""Everything that is measured, by group."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from benchmarks.speed import answers
from benchmarks.speed.commands import NACC_FILE
from benchmarks.speed.harness import Call
from benchmarks.speed.inputs import SUPPORT


@dataclass(frozen=True)
class Input:
    """``size`` rows or people, written by a function of ``inputs``. Targets apply if ``judged``."""

    size: int
    unit: str
    writer: Call
    judged: bool = False
    scalable: bool = True


@dataclass(frozen=True)
class Peer:
    """We should be ``target`` times as fast. It does ``fraction`` of its work, to save time."""

    name: str
    call: Call
    target: float | None = None
    fraction: float = 1.0


@dataclass(frozen=True)
class Step:
    """``options`` go to us and to every peer. ``seconds`` and ``gigabytes`` are our limits."""

    title: str
    function: str
    inputs: tuple[Input, ...]
    options: dict | None = None
    peers: tuple[Peer, ...] = ()
    checks: tuple[Callable, ...] = ()
    seconds: float | None = None
    gigabytes: float | None = None
    note: str = ""


def table(rows, columns=64, *, continuous=False, judged=False):
    unit = f"x {columns} {'continuous' if continuous else 'ordinal'}"
    writer = Call("inputs.table", {"columns": columns, "continuous": continuous})
    return Input(rows, unit, writer, judged)


def sizes(columns=64):
    return table(2_700, columns), table(27_000, columns, judged=True), table(270_000, columns)


def shapes(columns=64):
    return *sizes(columns), table(2_700, 640), table(27_000, columns, continuous=True)


def follow_up(rows, columns=24, *, competing=False, judged=False):
    writer = Call("inputs.follow_up", {"columns": columns, "competing": competing})
    return Input(
        rows, f"x {columns} ordinal" + (", competing" if competing else ""), writer, judged
    )


def cohort(people, copies=1):
    return Input(people, "people", Call("inputs.cohort", {"copies": copies}))


def command(line, inputs, *, cold=False, **limits):
    title = f"`rulekit {line.replace(NACC_FILE, 'NACC.csv')}`" + (", cold" if cold else "")
    return Step(title, "commands.command", inputs, {"line": line, "cold": cold}, **limits)


def peer(name, function, environment="stock", target=None, fraction=1.0, **options):
    return Peer(name, Call(f"peers.{function}", options, environment), target, fraction)


SMALL, NACC = cohort(4_600), replace(cohort(46_000), judged=True)
BUILT_IN = (Input(4_000, "people, built in", Call("inputs.built_in"), judged=True, scalable=False),)
TO_PREDICT = tuple(Input(n, "rows", Call("inputs.rules_and_people")) for n in (10**5, 10**6))
TWO_SIZES, TWO_COHORTS = sizes(24)[:2], (cohort(1_500), cohort(15_000))
CONFIDENCE = 0.80001  # no rule ties with this, so rounding cannot part the miners

READ = (
    Step(
        "NACC file to a Cohort",
        "ours.read",
        (SMALL, NACC, cohort(460_000, copies=10)),
        peers=(peer("pandas", "read_pandas", target=3), peer("polars", "read_polars")),
        checks=(answers.identical,),
        gigabytes=1.5,
        note="pandas loads every column and polars 200. Neither checks, decodes or sorts them.",
    ),
    Step("NACC's folder, joined to its biomarkers", "ours.read_biomarkers", (SMALL, NACC)),
    Step("ADNI's tables to a Cohort", "ours.read_adni", (NACC,)),
)
BORUTA = (
    Step(
        "Boruta, 100 trees, up to 99 rounds",
        "ours.boruta",
        shapes(),
        peers=(
            peer("BorutaPy", "boruta_py", target=15, fraction=1 / 4),
            peer("bankai-boruta", "bankai", "bankai", target=3),
        ),
        checks=(answers.mostly_shared,),
        note="rulekit grows trees of 16 leaves on at most about 4,096 binned rows, and measures "
        "gain out of bag. Each stops once every column is decided, so read the time beside the "
        "rounds.",
    ),
)
BORUTA_ITEMS = (
    Step(
        "Boruta on correlated items",
        "ours.boruta",
        (Input(27_000, "x 47 items", Call("inputs.items"), judged=True),),
        {"informative": 47},
        (peer("BorutaPy", "boruta_py", target=20, fraction=1 / 4),),
        (answers.mostly_shared,),
    ),
)
CARD = (
    Step(
        "Score card",
        "ours.card",
        (
            table(2_700, 41, judged=True),
            table(27_000, 41, judged=True),
            table(270_000, 41),
            table(27_000, 41, continuous=True, judged=True),
            table(2_700, 640),
        ),
        peers=(peer("imodels", "risk_score", environment=None, target=2),),
        checks=(answers.as_discriminating,),
        note="imodels' `FastRiskScoreClassifier(k=10)` picks ten thresholds, and rulekit bands "
        "eight variables. Both are warm: imodels first compiles for some minutes.",
    ),
)
_SUPPORT = Input(7_284, "x 28, SUPPORT", Call("inputs.support"), judged=True, scalable=False)
SURVIVAL = (
    Step(
        "Card over time",
        "ours.card_over_time",
        (
            _SUPPORT if SUPPORT.exists() else follow_up(7_000, judged=True),
            follow_up(27_000),
            follow_up(270_000),
        ),
        peers=(peer("survival forest", "survival_forest", "survival", target=30),),
        note="scikit-survival's forest has 100 trees with leaves of 15 people, and uses every "
        "column. The card has eight.",
    ),
    Step(
        "Fine-Gray regression",
        "ours.hazards",
        (follow_up(27_000, competing=True, judged=True),),
        peers=(peer("comprisk", "comprisk", "survival", target=2, model="FineGrayRegression"),),
        checks=(answers.same_coefficients,),
    ),
    Step(
        "Cox regression",
        "ours.hazards",
        (follow_up(27_000, judged=True),),
        peers=(
            peer("comprisk", "comprisk", "survival", target=2, model="CauseSpecificCox"),
            peer("scikit-survival", "cox", "survival", target=2),
        ),
        checks=(answers.same_coefficients,),
    ),
)
RULES = (
    Step(
        "Class rules, support 1%, 3 conditions",
        "ours.class_rules",
        sizes(24),
        {"support": 0.01, "confidence": CONFIDENCE},
        (peer("mlxtend", "mlxtend", target=100), peer("pyfim", "pyfim", "pyfim", target=5)),
        (answers.identical,),
        note="The peers' encoding of the table is not timed; rulekit's is.",
    ),
    Step(
        "Class rules, support 5%, 3 conditions",
        "ours.class_rules",
        sizes(),
        {"support": 0.05, "confidence": CONFIDENCE},
        (peer("rusket", "rusket", "rusket", target=10),),
        (answers.identical,),
        note="rusket is timed on item sets alone.",
    ),
    Step("Ten association rules", "ours.fit", shapes(24), {"learner": "car"}),
)
SIRUS = (
    Step(
        "SIRUS, 10,000 trees",
        "ours.sirus",
        shapes(24),
        peers=(peer("sirus", "sirus", target=50, fraction=1 / 4),),
        checks=(answers.mostly_shared, answers.as_accurate),
        note="rulekit also weighs its rules by a logistic fit, where sirus takes their mean.",
    ),
)
FOREST = (
    Step(
        "Five forests, 100 trees of 256 leaves",
        "ours.forest",
        shapes(),
        peers=(peer("scikit-learn", "forest", target=2),),
        checks=(answers.as_accurate,),
        note="Accuracy is the mean of five seeds, since one forest's moves by 0.1 points.",
    ),
)
SVM = (
    Step(
        "SVM fit",
        "ours.svm",
        shapes(),
        peers=(
            peer("SVC", "svc", package="sklearn"),
            peer("scikit-learn-intelex", "svc", "intelex", target=2, package="sklearnex"),
        ),
        checks=(answers.as_accurate,),
        note="rulekit approximates the kernel and also calibrates probabilities. Peers are exact.",
    ),
)
_FAST_SHAP = {"function": "tree_shap", "environment": "fasttreeshap", "package": "fasttreeshap"}
SHAP = (
    Step(
        "SHAP for the forest, 1,000 people",
        "ours.shap",
        shapes(24),
        {"people": 1000},
        (
            peer("shap", "tree_shap", fraction=1 / 50, package="shap"),
            peer("fasttreeshap", target=3, fraction=1 / 20, **_FAST_SHAP),
            peer("fasttreeshap, 256 leaves", leaves=256, **_FAST_SHAP),
        ),
        (answers.correlated, answers.as_accurate),
        note="rulekit's trees have at most 256 leaves, and the peers' full depth unless stated.",
    ),
)
LIME = (
    Step(
        "LIME, 300 people",
        "ours.lime",
        shapes(24),
        {"people": 300},
        (peer("lime", "lime", target=5, fraction=1 / 10),),
        (answers.correlated,),
        note="rulekit draws one neighbourhood for everyone, so its lead grows with their number.",
    ),
    Step(
        "LIME, one person",
        "ours.lime",
        TWO_SIZES[1:],
        {"people": 1},
        (peer("lime", "lime"),),
        (answers.correlated,),
    ),
)
STUDY = (
    Step(
        "The paper's study, four subsets",
        "commands.study",
        (NACC,),
        peers=(Peer("stock packages", Call("stock_study.study", {}, "stock"), 20, 1 / 25),),
        checks=(answers.alike_in_every_subset,),
        note="rulekit also starts up, and adds intervals, stability and the report. Accuracy is "
        "the forest's mean over the subsets.",
    ),
)
_SINGLE = (
    "select",
    "train",
    "rules",
    "validate",
    "score",
    "explain --person NACC000097",
    "predict rules.json",
    "inspect",
    "demo-data demo",
)
COMMANDS = (
    command("--help", BUILT_IN, seconds=0.5),
    *(command(line, BUILT_IN, seconds=15) for line in _SINGLE),
    command("run", BUILT_IN),
)
COLD = tuple(command(line, BUILT_IN, cold=True, seconds=10) for line in ("rules", "score"))
_SCORE = f"score --data {NACC_FILE} --adni adni"
SCORE = (
    command(_SCORE, (SMALL, NACC), seconds=30, gigabytes=1.5),
    command(f"{_SCORE} --tiers", (SMALL, NACC)),
    Step("`rulekit.score`, on cohorts already read", "ours.score", (SMALL, NACC)),
)
SCORE_LARGE = (command(_SCORE, (cohort(460_000, copies=10),)),)
HEADLINE = (command(f"run --data {NACC_FILE} --adni adni", (NACC,), seconds=120, gigabytes=2),)
GROWTH = (
    command(f"train --cv 5 --data {NACC_FILE}", TWO_COHORTS),
    Step("Bootstrap intervals", "ours.bootstrap", sizes(24)[1:]),
    Step("Stability of SIRUS", "ours.stability", TWO_SIZES),
    Step("Graph network", "ours.fit", TWO_SIZES, {"learner": "gcn"}),
    Step("A card's page, figures and manuscript", "ours.report", TWO_COHORTS),
    Step("The same, with PNG and PDF", "ours.report", TWO_COHORTS[:1], {"figures": ["png", "pdf"]}),
    Step("A rule model's `predict`", "ours.predict", TO_PREDICT),
    command("predict rules.json --data people.csv", TO_PREDICT),
)
FURIA = (Step("FURIA", "ours.fit", sizes(24), {"learner": "furia"}),)
GROUPS = {
    "read": READ,
    "boruta": BORUTA,
    "boruta-items": BORUTA_ITEMS,
    "card": CARD,
    "survival": SURVIVAL,
    "rules": RULES,
    "furia": FURIA,
    "sirus": SIRUS,
    "forest": FOREST,
    "svm": SVM,
    "shap": SHAP,
    "lime": LIME,
    "study": STUDY,
    "commands": COMMANDS,
    "cold": COLD,
    "score": SCORE,
    "score-large": SCORE_LARGE,
    "headline": HEADLINE,
    "growth": GROWTH,
}
