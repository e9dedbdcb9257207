"""The scorers of `ordlib.metrics`, one of which is also every estimator's `score`."""

from typing import Any, NamedTuple

import numpy as np

from ordlib._common import Array
from ordlib.models.inputs import counted_rows
from ordlib.models.labels import encode, natural_order, read_labels


def neg_mean_absolute_error(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """Minus the mean number of levels between the prediction and the truth."""
    truth, predicted = _ranks(model, X, y, sample_weight)
    return -truth.mean(np.abs(predicted - truth.rank))


def quadratic_kappa(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """Cohen's kappa with squared rank distances: 1 is perfect, and 0 is no better than chance."""
    truth, predicted = _ranks(model, X, y, sample_weight)
    centre = truth.mean(truth.rank)
    by_chance = truth.mean((truth.rank - centre) ** 2 + (predicted - centre) ** 2)
    return 1 - truth.mean((predicted - truth.rank) ** 2) / by_chance if by_chance else np.nan


def neg_log_loss(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """The mean log probability of the true level. Nothing is floored, so it can be −∞."""
    truth, probabilities = _probabilities(model, X, y, sample_weight)
    with np.errstate(divide="ignore"):
        return truth.mean(np.log(probabilities[np.arange(len(truth.rank)), truth.rank]))


def neg_ranked_probability_score(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """Minus the mean of Σ_k (P(y ≤ k) − [y ≤ k])², which is not divided by the number of cuts."""
    truth, probabilities = _probabilities(model, X, y, sample_weight)
    happened = truth.rank[:, None] <= np.arange(len(truth.order))
    return -truth.mean(((probabilities.cumsum(1) - happened) ** 2).sum(1))


class _Truth(NamedTuple):
    order: Array
    rank: Array
    weight: Array | None
    rows: Array | None  # those with any weight

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weight))

    def rank_of(self, labels: Array) -> Array:
        return encode(read_labels(labels, len(labels)), self.order).level

    def counted(self, values: Array) -> Array:
        return values if self.rows is None else values[self.rows]


def _truth(model: Any, y: Any, sample_weight: Any, n_rows: int) -> _Truth:
    rows, weight = counted_rows(sample_weight, n_rows)
    labels, order = read_labels(y, n_rows).at(rows), np.asarray(model.classes_)
    is_sorted = order.tolist() == sorted(order.tolist(), key=str if order.dtype == object else None)
    if is_sorted and labels.declared is not None and set(order) <= set(labels.declared):
        order = labels.declared  # other classifiers sort their classes, whatever y declares
    elif is_sorted and order.dtype.kind in "fiu" and labels.values.dtype.kind in "fiu":
        order = natural_order(np.union1d(order, labels.values))
    return _Truth(order, encode(labels, order).level, weight, rows)


def _ranks(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[_Truth, Array]:
    predicted = model.predict(X)
    truth = _truth(model, y, sample_weight, len(predicted))
    return truth, truth.rank_of(truth.counted(predicted))


def _probabilities(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[_Truth, Array]:
    known = model.predict_proba(X)
    truth = _truth(model, y, sample_weight, len(known))
    probabilities = np.zeros((len(truth.rank), len(truth.order)))
    probabilities[:, truth.rank_of(model.classes_)] = truth.counted(known)
    return truth, probabilities
