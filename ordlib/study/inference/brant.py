"""Brant's test of proportional odds: do separate logistic fits at each threshold agree on w?"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import special

from ordlib._common import Array, Column, Table, listing
from ordlib.fitting import (
    Block,
    Errors,
    LinearFit,
    Problem,
    Rows,
    SharedThresholds,
    Stopping,
    bartlett,
    fit_linear,
)
from ordlib.losses.links import LOGIT
from ordlib.models.linear import LinearModel
from ordlib.study import weighted
from ordlib.study.inference import brant_statistic
from ordlib.study.inference.guards import likelihood_fit, training_rows
from ordlib.study.inference.references import excess_of_thin_levels
from ordlib.study.inference.tables import identified_table
from ordlib.study.result import Result

MAX_COEFFICIENTS = 2_000
MAX_LEVELS = 100
_WAY_OUT = "Use parallel_tests, which tests one term at a time."
_SEPARATED = "the data do not identify it at this threshold, as when it separates the levels there"
_NOT_SIMULATED = "χ² does not hold for it, and it could not be simulated: use parallel_tests"
# χ² serves where thin levels move the statistic by less than this share of its standard deviation.
_NEGLIGIBLE_EXCESS = 0.04
_SIMULATION_WORK = 5e9  # So many multiplications take a few seconds.


def brant_test(
    model: LinearModel, X: Table, y: Column | None = None, sample_weight: Column | None = None
) -> pd.DataFrame:
    """Brant's test of proportional odds, which compares separate logistic fits at each threshold.

    A small p-value is evidence that a predictor's effect differs between thresholds. Where a
    level has few rows, χ² does not hold, and the p-value comes from a seeded simulation of
    proportional odds. It is then never below 0.0005.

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
        any p-value is simulated, a column ``method`` says so. If any is NaN, ``reason`` says why.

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
    data = _training_rows(fit, X, y, sample_weight)
    coef, covariance = _joint_estimates(fit, data)
    terms = [term for term in fit.layout.terms if term.role == "shared" and term.columns]
    groups = [list(range(len(fit.layout.columns))), *(term.columns for term in terms)]
    (statistic,) = brant_statistic.statistics(coef[None], covariance[None], groups)
    df = np.array([len(columns) * (len(coef) - 1) for columns in groups])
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
    if drawn.size:
        table["method"] = np.where(np.isin(range(len(table)), drawn), "simulated", "χ²")
    reason = np.where(np.isnan(p_value), _NOT_SIMULATED, "")
    return table.assign(reason=reason) if np.isnan(p_value).any() else table


def _simulated(fit: Result, data: Block, observed: Array, groups: list[list[int]]) -> Array:
    """Simulate the p-values, with as many draws as a few seconds allow."""
    width = len(fit.levels.cut_names) * (data.X.shape[1] + 1)
    work = fit.estimates.n_rows * width * (width / 10 + 50) + width**3
    n_draws = min(int(_SIMULATION_WORK / work), brant_statistic.MOST_DRAWS)
    if n_draws < brant_statistic.LEAST_DRAWS:
        return np.full(len(groups), np.nan)
    # Sorted and repeated, the rows get the same draws in any order, and as a table of counts.
    offset = np.zeros(len(data.X)) if data.offset is None else data.offset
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
    """Return the standardised design with an intercept, and its columns' centres and sizes."""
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
        The columns of a summary, by column of X and threshold. Where a column separates the
        levels at a threshold, that entry is NaN, with a ``reason``.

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
    fits = _fit_each_cut(fit, _training_rows(fit, X, y, sample_weight))
    d = len(fit.coefficients)
    coef = np.column_stack([binary.coef for binary in fits])
    std_error = np.full_like(coef, np.nan)
    for k, binary in enumerate(fits):
        if binary.covariance:
            std_error[:, k] = binary.covariance.standard_errors()[:d]
    errors = Errors(*np.broadcast_arrays(std_error.ravel(), *bartlett(fit.estimates.n_rows, d)))
    names = [fit.layout.columns, fit.levels.cut_names]
    index = pd.MultiIndex.from_product(names, names=["column", "cut"])
    return identified_table(coef.ravel(), errors, index, level, _SEPARATED)


def _fit_each_cut(fit: Result, data: Block) -> list[LinearFit]:
    X, level, weight, offset = data
    problem = Problem(LOGIT, SharedThresholds(1))
    outcomes = [(level > k).astype(np.intp) for k in range(fit.predictor.n_thresholds)]
    return [
        fit_linear(Rows(X, is_higher, weight, offset=offset), problem, Stopping(1e-13))
        for is_higher in outcomes
    ]


def _joint_estimates(fit: Result, data: Block) -> tuple[Array, Array]:
    """Return the slopes by threshold and column, and their covariance with those axes twice."""
    if fit.covariance.flat.size:
        loose = ~fit.covariance.identified[: len(fit.coefficients)]
        names = listing(np.array(fit.layout.columns)[loose])
        raise ValueError(f"The coefficients of {names} are not identified. {_WAY_OUT}")
    labels = fit.levels.classes[fit.levels.fitted]
    fits = _fit_each_cut(fit, data)
    for k, binary in enumerate(fits):
        if not binary.converged:
            names = listing(fit.layout.columns[j] for j in binary.separating) or "Some predictor"
            raise ValueError(
                f"{names} separates level {listing(labels[: k + 1])} from the higher levels, so "
                f"the logistic fit at the threshold {fit.levels.cut_names[k]} has no finite "
                f"estimate and Brant's test is undefined. The model itself is sound. {_WAY_OUT}"
            )
    higher = [special.expit(data.scores(each.coef) - each.thresholds) for each in fits]
    standard, _, size = _standardised(data.X)
    (covariance,) = brant_statistic.covariances(standard, data.weights(), np.array([higher]))
    return np.array([each.coef for each in fits]), covariance / size[:, None, None] / size


def _training_rows(fit: Result, X: Table, y: Column | None, sample_weight: Column | None) -> Block:
    """Return the fit's rows, with any offset in units of σ, as a logistic fit takes it."""
    n_levels = len(fit.levels.fitted)
    d = len(fit.coefficients)
    if n_levels < 3 or not d or fit.estimates.held:
        raise ValueError(
            "Separate fits at each threshold need three levels, a predictor and free thresholds."
        )
    if fit.survey or fit.random_sd or not fit.predictor.is_plain:
        raise ValueError(
            "Separate fits at each threshold are for independent rows, with no robust errors, "
            f"random intercepts, nominal or scale. {_WAY_OUT}"
        )
    if n_levels > MAX_LEVELS or (n_levels - 1) * d > MAX_COEFFICIENTS:
        raise ValueError(
            f"The limit for Brant's test is {MAX_LEVELS} levels and {MAX_COEFFICIENTS:,} "
            "thresholds times columns. Merge neighbouring levels."
        )
    data = training_rows(fit, X, y, sample_weight).rows.block()
    return data if data.offset is None else data._replace(offset=data.offset / fit.predictor.scale)
