"""The scorers of `ordlib.metrics`, which take any classifier."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import MetadataRequest

from ordlib._common import Array, Column, Table
from ordlib.models.base import OrdinalModel
from ordlib.models.truth import Scored, Truth, read_truth
from ordlib.models.wrappers import levels_of, levels_within

Scorer = TypeVar("Scorer", bound=Callable[..., float])


def _routed(scorer: Scorer) -> Scorer:
    """Answer both of the ways in which scikit-learn asks what else a scorer takes."""

    def routing() -> MetadataRequest:
        request = MetadataRequest(owner=scorer.__name__)
        request.score.add_request(param="sample_weight", alias=True)
        request.score.add_request(param="offset", alias=True)
        return request

    vars(scorer).update(get_metadata_routing=routing, _accept_sample_weight=lambda: True)
    return scorer


@_routed
def neg_mean_absolute_error(
    model: BaseEstimator,
    X: Table,
    y: Column | None = None,
    sample_weight: Column | None = None,
    offset: Column | None = None,
) -> float:
    """Minus the mean number of levels between the prediction and the truth.

    Parameters
    ----------
    model : classifier
        A fitted model of ordlib or of another library.
    X : array-like of shape (n_rows, n_columns)
        The rows to predict for.
    y : array-like of shape (n_rows,), optional
        The true labels. A formula fit finds its own in X.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.
    offset : array-like of shape (n_rows,), optional
        A known part of each row's score. A model that was fitted with one needs it.

    Returns
    -------
    float
        0 is best.

    Examples
    --------
    >>> from ordlib import ProportionalOdds, datasets, metrics
    >>> election = datasets.load_anes96()
    >>> X, y = election[["selfLR", "educ"]], election["PID"]
    >>> model = ProportionalOdds().fit(X, y)
    >>> round(float(metrics.neg_mean_absolute_error(model, X, y)), 2)
    -1.26
    """
    truth, predicted = _labels(model, X, y, sample_weight, offset)
    return -truth.absolute_error(predicted)


@_routed
def quadratic_kappa(
    model: BaseEstimator,
    X: Table,
    y: Column | None = None,
    sample_weight: Column | None = None,
    offset: Column | None = None,
) -> float:
    """Cohen's kappa, with the squared distance between ranks as the cost of an error.

    Parameters
    ----------
    model : classifier
        A fitted model of ordlib or of another library.
    X : array-like of shape (n_rows, n_columns)
        The rows to predict for.
    y : array-like of shape (n_rows,), optional
        The true labels. A formula fit finds its own in X.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.
    offset : array-like of shape (n_rows,), optional
        A known part of each row's score. A model that was fitted with one needs it.

    Returns
    -------
    float
        1 is perfect, and 0 is no better than chance.

    Examples
    --------
    >>> from ordlib import ProportionalOdds, datasets, metrics
    >>> election = datasets.load_anes96()
    >>> X, y = election[["selfLR", "educ"]], election["PID"]
    >>> model = ProportionalOdds().fit(X, y)
    >>> round(float(metrics.quadratic_kappa(model, X, y)), 2)
    0.64
    """
    truth, labels = _labels(model, X, y, sample_weight, offset)
    predicted = truth.rank_of(truth.counted(labels))
    centre = truth.mean(truth.rank)
    by_chance = truth.mean((truth.rank - centre) ** 2 + (predicted - centre) ** 2)
    return 1 - truth.mean((predicted - truth.rank) ** 2) / by_chance if by_chance else np.nan


@_routed
def neg_log_loss(
    model: BaseEstimator,
    X: Table,
    y: Column | None = None,
    sample_weight: Column | None = None,
    offset: Column | None = None,
) -> float:
    """The mean log probability of the true level.

    Parameters
    ----------
    model : classifier
        A fitted model of ordlib or of another library.
    X : array-like of shape (n_rows, n_columns)
        The rows to predict for.
    y : array-like of shape (n_rows,), optional
        The true labels. A formula fit finds its own in X.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.
    offset : array-like of shape (n_rows,), optional
        A known part of each row's score. A model that was fitted with one needs it.

    Returns
    -------
    float
        0 is best. Nothing is floored, so it can be −∞.

    Examples
    --------
    >>> from ordlib import ProportionalOdds, datasets, metrics
    >>> election = datasets.load_anes96()
    >>> X, y = election[["selfLR", "educ"]], election["PID"]
    >>> model = ProportionalOdds().fit(X, y)
    >>> round(float(metrics.neg_log_loss(model, X, y)), 2)
    -1.6
    """
    truth, probabilities = _probabilities(model, X, y, sample_weight, offset, ordered=False)
    with np.errstate(divide="ignore"):
        return truth.mean(np.log(probabilities[np.arange(len(truth.rank)), truth.rank]))


@_routed
def neg_ranked_probability_score(
    model: BaseEstimator,
    X: Table,
    y: Column | None = None,
    sample_weight: Column | None = None,
    offset: Column | None = None,
) -> float:
    """Minus the mean of Σ_k (P(y ≤ k) − [y ≤ k])².

    Parameters
    ----------
    model : classifier
        A fitted model of ordlib or of another library.
    X : array-like of shape (n_rows, n_columns)
        The rows to predict for.
    y : array-like of shape (n_rows,), optional
        The true labels. A formula fit finds its own in X.
    sample_weight : array-like of shape (n_rows,), optional
        How much each row counts.
    offset : array-like of shape (n_rows,), optional
        A known part of each row's score. A model that was fitted with one needs it.

    Returns
    -------
    float
        0 is best. It is not divided by the number of cuts.

    Examples
    --------
    >>> from ordlib import ProportionalOdds, datasets, metrics
    >>> election = datasets.load_anes96()
    >>> X, y = election[["selfLR", "educ"]], election["PID"]
    >>> model = ProportionalOdds().fit(X, y)
    >>> round(float(metrics.neg_ranked_probability_score(model, X, y)), 2)
    -0.89
    """
    truth, probabilities = _probabilities(model, X, y, sample_weight, offset, ordered=True)
    happened = truth.rank[:, None] <= np.arange(len(truth.order))
    return -truth.mean(((probabilities.cumsum(1) - happened) ** 2).sum(1))


def _to_score(model: BaseEstimator, given: Scored) -> Scored:
    searched = getattr(model, "best_estimator_", model)
    return searched._to_score(given) if isinstance(searched, OrdinalModel) else given


def _truth(
    model: BaseEstimator, y: Column | None, sample_weight: Column | None, n_rows: int, ordered: bool
) -> Truth:
    needs_order = ordered and levels_within(model) is None
    return read_truth(levels_of(model), y, sample_weight, n_rows, needs_order)


def _ask(model: BaseEstimator, method: str, X: Table, offset: Column | None) -> Array:
    if offset is None:
        return getattr(model, method)(X)
    searched = getattr(model, "best_estimator_", model)  # A search passes on nothing but X.
    return getattr(searched, method)(X, offset=offset)


def _labels(
    model: BaseEstimator,
    X: Table,
    y: Column | None,
    sample_weight: Column | None,
    offset: Column | None,
) -> tuple[Truth, Array]:
    X, y, sample_weight, offset = _to_score(model, Scored(X, y, sample_weight, offset))
    predicted = _ask(model, "predict", X, offset)
    return _truth(model, y, sample_weight, len(predicted), ordered=True), predicted


def _probabilities(
    model: BaseEstimator,
    X: Table,
    y: Column | None,
    sample_weight: Column | None,
    offset: Column | None,
    ordered: bool,
) -> tuple[Truth, Array]:
    X, y, sample_weight, offset = _to_score(model, Scored(X, y, sample_weight, offset))
    known = _ask(model, "predict_proba", X, offset)
    truth = _truth(model, y, sample_weight, len(known), ordered)
    probabilities = np.zeros((len(truth.rank), len(truth.order)))
    probabilities[:, truth.rank_of(model.classes_)] = truth.counted(known)
    return truth, probabilities
