"""Brant's test of proportional odds: do separate logistic fits at each cut agree on w?"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordlib._common import Array, Column, Table, listing
from ordlib.fitting import Block, Problem, Rows, SharedThresholds, Stopping, bartlett, fit_linear
from ordlib.losses.links import LOGIT
from ordlib.models.linear import LinearModel
from ordlib.models.wald import wald_table
from ordlib.study import weighted
from ordlib.study.inference import brant_statistic
from ordlib.study.inference.guards import likelihood_fit, training_rows
from ordlib.study.inference.references import excess_of_thin_levels
from ordlib.study.result import Result

MAX_COEFFICIENTS = 2_000
MAX_LEVELS = 100
_WAY_OUT = "Use parallel_tests, which tests one term at a time."
_NOT_SIMULATED = "χ² does not hold for it, and it could not be simulated: use parallel_tests"
# χ² serves where thin levels move the statistic by less than this share of its standard deviation.
_NEGLIGIBLE_EXCESS = 0.04
_SIMULATION_WORK = 5e9  # So many multiplications take a few seconds.


class _CutFits(NamedTuple):
    cuts: list[str]
    coef: Array  # The axes are cut and column.
    covariance: Array  # The axes are cut, column, cut and column.


def brant_test(
    model: LinearModel, X: Table, y: Column | None = None, sample_weight: Column | None = None
) -> pd.DataFrame:
    """Brant's test of proportional odds, which compares separate logistic fits at each cut.

    A small p-value is evidence that a predictor's effect differs between cuts. Where a level has
    few rows, χ² does not hold, and the p-value comes from a seeded simulation of proportional odds.
    It is then never below 0.0005.

    Parameters
    ----------
    model : estimator
        An unpenalised fit of `fit_formula`, `ProportionalOdds` or `CumulativeLink`.
    X : DataFrame or array-like
        The rows that the model was fitted to.
    y : array-like of shape (n_rows,), optional
        Their labels. A formula fit finds its own in X.
    sample_weight : array-like of shape (n_rows,), optional
        Their weights. A formula fit finds its own in X.

    Returns
    -------
    DataFrame
        The statistic, df and p_value, "overall" and for each predictor or term of the formula. If
        any p-value is NaN, a column ``reason`` says why.

    Examples
    --------
    >>> from ordlib import datasets, fit_formula, inference
    >>> election = datasets.load_anes96()
    >>> model = fit_formula("PID ~ selfLR + educ", election)
    >>> inference.brant_test(model, election)[["statistic", "df"]].round(1)
             statistic  df
    overall       53.1  10
    selfLR        46.4   5
    educ           4.3   5
    """
    fit = likelihood_fit(model, logit=True, rows=True)
    data = _training_rows(fit, X, y, sample_weight).block()
    fits = _fit_each_cut(fit, data)
    terms = [term for term in fit.layout.terms if term.role == "shared" and term.columns]
    groups = [list(range(len(fit.layout.columns))), *(term.columns for term in terms)]
    (statistic,) = brant_statistic.statistics(fits.coef[None], fits.covariance[None], groups)
    df = np.array([len(columns) * (len(fits.cuts) - 1) for columns in groups])
    p_value = special.chdtrc(df, statistic)

    kurtoses = (weighted.kurtosis(data.X[:, columns], data.weights()) for columns in groups)
    excess = np.array([excess_of_thin_levels(fit, kurtosis) for kurtosis in kurtoses])
    is_thin = excess > _NEGLIGIBLE_EXCESS * np.sqrt(2 * df)
    # Fits that cross can make the statistic negative, which χ² cannot judge.
    drawn = np.flatnonzero(is_thin | (statistic < 0))
    if drawn.size:
        p_value[drawn] = _simulated(fit, data, statistic[drawn], [groups[i] for i in drawn])
    names = ["overall", *(term.name for term in terms)]
    table = pd.DataFrame({"statistic": statistic, "df": df, "p_value": p_value}, names)
    reason = np.where(np.isnan(p_value), _NOT_SIMULATED, "")
    return table.assign(reason=reason) if np.isnan(p_value).any() else table


def _simulated(fit: Result, data: Block, observed: Array, groups: list[list[int]]) -> Array:
    """With as many draws as a few seconds allow."""
    width = len(fit.levels.cut_names) * (data.X.shape[1] + 1)
    work = fit.estimates.n_rows * width * (width / 10 + 50) + width**3
    n_draws = min(int(_SIMULATION_WORK / work), brant_statistic.MOST_DRAWS)
    if n_draws < brant_statistic.LEAST_DRAWS:
        return np.full(len(groups), np.nan)
    # Sorted and repeated, the rows get the same draws in any order, and as a table of counts.
    offset = np.zeros(len(data.X)) if data.offset is None else data.offset / fit.predictor.scale
    order = np.lexsort([offset, *data.X.T])
    rows = order.repeat(data.weights()[order].round().astype(int))
    design, centre, size = _standardised(data.X[rows])
    slopes, thresholds = (
        part / fit.predictor.scale for part in (fit.coefficients, fit.estimates.cuts)
    )
    point = np.append(slopes * size, thresholds - centre @ slopes)
    people = Block(design, data.level[rows], None, offset[rows])
    return brant_statistic.simulated_p_values(observed, people, point, groups, n_draws)


def _standardised(X: Array) -> tuple[Array, Array, Array]:
    """The design with the threshold's column, and the centres and sizes that were taken out."""
    centre, size = X.mean(0), X.std(0)
    return np.column_stack([(X - centre) / size, -np.ones(len(X))]), centre, size


def coefficients_by_cut(
    model: LinearModel,
    X: Table,
    y: Column | None = None,
    sample_weight: Column | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """The separate logistic fits behind `brant_test`.

    Parameters
    ----------
    model : estimator
        An unpenalised fit of `fit_formula`, `ProportionalOdds` or `CumulativeLink`.
    X : DataFrame or array-like
        The rows that the model was fitted to.
    y : array-like of shape (n_rows,), optional
        Their labels. A formula fit finds its own in X.
    sample_weight : array-like of shape (n_rows,), optional
        Their weights. A formula fit finds its own in X.
    level : float, default=0.95
        The confidence level of the intervals.

    Returns
    -------
    DataFrame
        The columns of a summary, by column of X and cut.

    Examples
    --------
    >>> from ordlib import datasets, fit_formula, inference
    >>> election = datasets.load_anes96()
    >>> model = fit_formula("PID ~ selfLR + educ", election)
    >>> by_cut = inference.coefficients_by_cut(model, election)
    >>> by_cut.loc["selfLR", "estimate"].round(2).tolist()
    [0.74, 0.91, 1.17, 1.27, 1.12, 1.23]
    """
    fit = likelihood_fit(model, logit=True, rows=True)
    fits = _fit_each_cut(fit, _training_rows(fit, X, y, sample_weight).block())
    errors = np.sqrt(np.einsum("kjkj->jk", fits.covariance))
    index = pd.MultiIndex.from_product([fit.layout.columns, fits.cuts], names=["column", "cut"])
    reference = bartlett(fit.estimates.n_rows, len(fit.coefficients))
    return wald_table(fits.coef.T.ravel(), errors.ravel(), reference, index, level)


def _fit_each_cut(fit: Result, block: Block) -> _CutFits:
    design, level, _, offset = block
    labels = fit.levels.classes[fit.levels.fitted]
    cuts = fit.levels.cut_names
    weight = block.weights()
    offset = np.zeros(len(level)) if offset is None else offset / fit.predictor.scale
    standard, _, size = _standardised(design)
    coef, higher = [], []
    for k, cut in enumerate(cuts):
        rows = Rows(standard[:, :-1], (level > k).astype(np.intp), weight, offset=offset)
        binary = fit_linear(rows, Problem(LOGIT, SharedThresholds(1)), Stopping(tol=1e-13))
        if not binary.converged:
            names = listing(fit.layout.columns[j] for j in binary.separating) or "Some predictor"
            raise ValueError(
                f"{names} separates level {listing(labels[: k + 1])} from the higher levels, so "
                f"the logistic fit at the cut {cut} has no finite estimate and Brant's test is "
                f"undefined. The model itself is sound. {_WAY_OUT}"
            )
        coef.append(binary.coef / size)
        higher.append(special.expit(standard @ np.append(binary.coef, binary.thresholds) + offset))
    (covariance,) = brant_statistic.covariances(standard, weight, np.array([higher]))
    return _CutFits(cuts, np.array(coef), covariance / size[:, None, None] / size)


def _training_rows(fit: Result, X: Table, y: Column | None, sample_weight: Column | None) -> Rows:
    n_levels = len(fit.levels.fitted)
    d = len(fit.coefficients)
    if n_levels < 3 or not d or fit.estimates.held:
        raise ValueError("Brant's test needs three levels, a predictor and free thresholds.")
    if fit.survey or fit.random_sd or not fit.predictor.is_plain:
        raise ValueError(
            "Brant's test is for independent rows, with no robust errors, random intercepts, "
            f"nominal or scale. {_WAY_OUT}"
        )
    if fit.covariance.flat.size:
        names = listing(np.array(fit.layout.columns)[~fit.covariance.identified[:d]])
        raise ValueError(f"The coefficients of {names} are not identified. {_WAY_OUT}")
    if n_levels > MAX_LEVELS or (n_levels - 1) * d > MAX_COEFFICIENTS:
        raise ValueError(
            f"The limit for Brant's test is {MAX_LEVELS} levels and {MAX_COEFFICIENTS:,} cuts "
            "times columns. Merge neighbouring levels."
        )
    return training_rows(fit, X, y, sample_weight).rows
