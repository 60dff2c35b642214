"""A graph convolutional network over people who are linked by cognitive similarity."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.sparse import diags_array
from sklearn.pipeline import make_pipeline
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_random_state

from rulekit._threads import one_blas_thread
from rulekit._validation import Floats, check_count, checked_frame
from rulekit.cohort.codebook import Codebook
from rulekit.errors import InputError, unknown_name
from rulekit.models.base import Classifier, labelled_patterns
from rulekit.models.gcn.graph import Links, PopulationGraph, averaging
from rulekit.models.gcn.network import adam, forward, gradients, new_layers
from rulekit.prepare.encode import Encoder
from rulekit.prepare.impute import Imputer

COGNITION = "cognition"


class GcnClassifier(Classifier):
    """The residual network of Tekkesinoglu and Pudas (2024), on a sparse graph.

    Each distinct training row is a node. Messages flow to a person from their nearest training
    nodes and never back, so a prediction does not depend on who else is predicted. Labels enter
    the loss alone: they are neither a node's features nor part of its links. Missing values get
    the training mean or mode, categories become indicators, and columns are standardised.

    Parameters
    ----------
    similarity : str or list of str, optional
        The variables, or groups of the ``codebook``, by which people are linked. By default the
        group ``cognition``. If ``X`` holds none of them, all its columns serve.
    n_neighbors : int
        How many training people each person is linked to.
    n_layers : int
        The number of convolutions.
    width : int
        The size of each person's hidden state.
    epochs : int
        Steps of Adam, each over the whole graph.
    learning_rate : float
        Adam's step size.
    alpha : float
        The L2 penalty on the weights, against the loss summed over people.
    codebook : mapping of str to Variable, optional
        Gives each column's kind, as ``cohort.codebook`` does. Otherwise it is inferred.
    random_state : int, RandomState or None
        The seed.

    Attributes
    ----------
    linked_by_ : list of str
        The variables that similarity was measured on.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["tau", "height", "pulse"])
    >>> y = np.where(X["tau"] > 0, "AD", "NC")
    >>> GcnClassifier(similarity="tau").fit(X, y).score(X, y) > 0.9
    True
    """

    def __init__(
        self,
        similarity: Sequence[str] | str | None = None,
        n_neighbors: int = 10,
        n_layers: int = 2,
        width: int = 16,
        epochs: int = 100,
        learning_rate: float = 0.01,
        alpha: float = 20.0,
        codebook: Codebook | None = None,
        random_state: Any = 0,
    ) -> None:
        self.similarity = similarity
        self.n_neighbors = n_neighbors
        self.n_layers = n_layers
        self.width = width
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.alpha = alpha
        self.codebook = codebook
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._check_settings()
        frame = checked_frame(self, X, reset=True)
        self.prepare_ = make_pipeline(Imputer("mean", self.codebook), Encoder(self.codebook))
        values = np.asarray(self.prepare_.fit_transform(frame))
        self.classes_, nodes, weights = labelled_patterns(self, values, y, sample_weight)
        self.linked_by_ = self._linking_variables()
        self.linking_ = np.isin(self.prepare_[-1].sources_, self.linked_by_)
        sizes = weights.sum(axis=1)
        self.node_classes_ = weights / sizes[:, None]
        self.centre_ = np.average(nodes, axis=0, weights=sizes)
        spread = np.sqrt(np.average((nodes - self.centre_) ** 2, axis=0, weights=sizes))
        self.spread_ = np.where(np.ptp(nodes, axis=0) > 0, spread, np.inf)  # a constant is ignored
        with one_blas_thread():
            self._train((nodes - self.centre_) / self.spread_, weights)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return a row for each of ``X``, and a column for each of ``classes_``."""
        people = self._standardised(X)
        return self._probabilities(people, self.graph_.attach(people[:, self.linking_]))

    def neighbour_effects(self, X: Any) -> tuple[Floats, Floats]:
        """Return how much each class of neighbours is linked to each person, and what it does.

        The shares of link weight have shape (people, neighbours' classes). The effects, with a
        last axis for the class predicted, are the fall in probability when those links are cut.
        """
        people = self._standardised(X)
        neighbours, similarities = self.graph_.attach(people[:, self.linking_])
        memberships = np.moveaxis(self.node_classes_[neighbours], 2, 0)
        whole = self._probabilities(people, (neighbours, similarities))
        effects = [
            whole - self._probabilities(people, (neighbours, similarities * (1 - membership)))
            for membership in memberships
        ]
        totals = (memberships * similarities).sum(axis=2).T
        shares = totals / np.maximum(totals.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        return shares, np.stack(effects, axis=1)

    def positions(self, X: Any) -> Floats:
        """Return people as points, between which city-block distance is dissimilarity."""
        return self.graph_.place(self._standardised(X)[:, self.linking_]) / self.graph_.reach

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _check_settings(self) -> None:
        for setting in ("n_neighbors", "n_layers", "width", "epochs"):
            check_count(setting, getattr(self, setting), 1)
        if not (0 < self.learning_rate <= 1 and 0 <= self.alpha < np.inf):
            raise InputError(
                f"learning_rate is {self.learning_rate!r} and alpha is {self.alpha!r}. Give a "
                "learning_rate above 0 and at most 1, and an alpha of 0 or more."
            )

    def _linking_variables(self) -> list[str]:
        groups = {name: variable.group for name, variable in (self.codebook or {}).items()}
        given = self.similarity if self.similarity is not None else ()
        wanted = [given] if isinstance(given, str) else list(given)
        known = dict.fromkeys([*groups.values(), *self.columns_, *groups])
        if unknown := [name for name in wanted if name not in known]:
            raise unknown_name("similarity variable or group", str(unknown[0]), known)
        chosen = set(wanted or [COGNITION])
        # Behind an Encoder, a nominal variable arrives as indicators named like RACE=2.
        sources = {name: name if name in groups else name.split("=")[0] for name in self.columns_}
        linking = [name for name, own in sources.items() if chosen & {name, own, groups.get(own)}]
        return linking or self.columns_

    def _train(self, nodes: Floats, weights: Floats) -> None:
        self.graph_ = PopulationGraph(nodes[:, self.linking_], self.n_neighbors)
        own, others = averaging(self.graph_.own_links(), len(nodes))
        mean = (diags_array(own.ravel()) + others).tocsr()
        sizes = [nodes.shape[1], *[self.width] * (self.n_layers + 1), len(self.classes_)]
        start = new_layers(sizes, check_random_state(self.random_state))
        # Single precision halves the time of training, and prediction stays in double.
        layers = [layer.astype(np.float32) for layer in start]
        X, graph, targets = (a.astype(np.float32) for a in (nodes, mean, weights / weights.sum()))
        decay = float(self.alpha / weights.sum())
        slopes = partial(gradients, X=X, graph=graph, targets=targets, decay=decay)
        adam(layers, slopes, self.epochs, self.learning_rate)
        self.layers_ = [layer.astype(np.float64) for layer in layers]
        self.states_ = forward(self.layers_, nodes, lambda _, state: mean @ state)[1][:-1].copy()

    def _standardised(self, X: Any) -> Floats:
        check_is_fitted(self)
        values = np.asarray(self.prepare_.transform(checked_frame(self, X, reset=False)))
        return (values - self.centre_) / self.spread_

    def _probabilities(self, people: Floats, links: Links) -> Floats:
        own, others = averaging(links, len(self.node_classes_))

        def average(number: int, state: Floats) -> Floats:
            return own * state + others @ self.states_[number]

        return np.exp(forward(self.layers_, people, average)[0])
