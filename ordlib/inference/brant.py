"""Brant's test of proportional odds: do separate logistic fits at each cut agree on w?"""

from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordlib._common import Array, listing
from ordlib.fitting.linear import Problem, fit_linear
from ordlib.fitting.newton import Stopping
from ordlib.fitting.rows import Rows, dense, weighted_gram
from ordlib.inference.formula import usable_rows
from ordlib.inference.guards import require_maximum_likelihood
from ordlib.models.inputs import frequency_weights
from ordlib.models.labels import encode, read_labels
from ordlib.models.summary import cut_names, wald_table

MAX_COEFFICIENTS = 2_000
MAX_LEVELS = 100


class _CutFits(NamedTuple):
    cuts: list[str]
    coef: Array  # cuts by columns
    covariance: Array  # cuts by columns by cuts by columns


def brant_test(model: Any, X: Any, y: Any, sample_weight: Any = None) -> pd.DataFrame:
    """The statistic, df and p_value, "overall" and for each predictor or term of the formula.

    Give the rows that the model was fitted to. A small p-value is evidence that the predictor's
    effect differs between cuts.
    """
    fits = _fit_each_cut(model, X, y, sample_weight)
    differences = np.diff(fits.coef, axis=0)
    covariance = np.diff(np.diff(fits.covariance, axis=0), axis=2)
    groups = [("overall", list(range(len(model.coef_)))), *model._terms().items()]
    results = []
    for _, columns in groups:
        contrast = differences[:, columns].ravel()
        spread = covariance[:, columns][..., columns].reshape(len(contrast), -1)
        statistic = contrast @ np.linalg.solve(spread, contrast)
        if statistic < 0:
            raise ValueError(
                "The fits at neighbouring cuts cross too much for Brant's covariance to be valid. "
                "Merge rare levels, or compare the fits with coefficients_by_cut."
            )
        results.append((statistic, len(contrast), special.chdtrc(len(contrast), statistic)))
    return pd.DataFrame(results, [name for name, _ in groups], ["statistic", "df", "p_value"])


def coefficients_by_cut(
    model: Any, X: Any, y: Any, sample_weight: Any = None, level: float = 0.95
) -> pd.DataFrame:
    """The separate logistic fits behind `brant_test`, as a summary table by column and cut."""
    fits = _fit_each_cut(model, X, y, sample_weight)
    errors = np.sqrt(np.einsum("kjkj->jk", fits.covariance))
    index = pd.MultiIndex.from_product([model._coef_names(), fits.cuts], names=["column", "cut"])
    return wald_table(fits.coef.T.ravel(), errors.ravel(), index, level)


def _fit_each_cut(model: Any, X: Any, y: Any, sample_weight: Any) -> _CutFits:
    design, level, weight = _training_rows(model, X, y, sample_weight)
    labels = model.classes_[model._fitted_levels_]
    cuts = cut_names(labels)
    centre, size = design.mean(0), design.std(0)
    standard = np.column_stack([(design - centre) / size, -np.ones(len(design))])
    coef, higher, inverses = [], [], []
    for k, cut in enumerate(cuts):
        rows = Rows(standard[:, :-1], (level > k).astype(np.intp), weight)
        fit = fit_linear(rows, Problem("cumulative", "logit", 0.0, 1), Stopping(1e-13, 200))
        if not fit.converged:
            names = listing(model._coef_names()[j] for j in fit.separating) or "Some predictor"
            raise ValueError(
                f"{names} separates level {listing(labels[: k + 1])} from the higher levels, so "
                f"the logistic fit at the cut {cut} has no finite estimate and Brant's test is "
                "undefined. The model itself is sound. To test it, merge the levels at that cut."
            )
        p = special.expit(standard @ np.append(fit.coef, fit.thresholds))
        information = weighted_gram(standard, weight * p * (1 - p))
        coef.append(fit.coef / size)
        higher.append(p)
        inverses.append(np.linalg.inv(information)[:-1] / size[:, None])

    covariance = np.empty((len(cuts), len(size)) * 2)
    for k, m in combinations_with_replacement(range(len(cuts)), 2):
        joint = weighted_gram(standard, weight * higher[m] * (1 - higher[k]))
        covariance[k, :, m] = inverses[k] @ joint @ inverses[m].T
        covariance[m, :, k] = covariance[k, :, m].T
    return _CutFits(cuts, np.array(coef), covariance)


def _training_rows(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Array, Array, Array]:
    require_maximum_likelihood(model, logit=True, identified=True)
    n_levels, d = len(model._fitted_levels_), len(model.coef_)
    if n_levels < 3 or not d or model.thresholds is not None:
        raise ValueError("Brant's test needs three levels, a predictor and free thresholds.")
    if n_levels > MAX_LEVELS or (n_levels - 1) * d > MAX_COEFFICIENTS:
        raise ValueError(
            f"The limit for Brant's test is {MAX_LEVELS} levels and {MAX_COEFFICIENTS:,} cuts "
            "times columns. Merge neighbouring levels."
        )
    X, y, sample_weight = usable_rows(model, X, y, sample_weight)
    design = dense(model._features(X)).astype(float)
    weight = frequency_weights(sample_weight, len(design))
    weight = np.ones(len(design)) if weight is None else weight
    rows = np.flatnonzero(weight)
    level = encode(read_labels(y, len(design)).at(rows), model.classes_).level
    with np.errstate(divide="ignore"):
        loglik = weight[rows] @ np.log(model._probabilities(design @ model.coef_)[rows, level])
    if not np.isclose(loglik, model.loglik_, rtol=1e-6, atol=0):
        raise ValueError(
            "These are not the observations that the model was fitted to. Give the same rows, "
            "with X and y in one order, and the same sample_weight."
        )
    return design[rows], np.searchsorted(model._fitted_levels_, level), weight[rows]
