"""Brant's test of proportional odds: do separate logistic fits at each cut agree on w?"""

from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordlib._common import Array, listing
from ordlib.fitting import (
    Block,
    Problem,
    Rows,
    SharedThresholds,
    Stopping,
    fit_linear,
    weighted_gram,
)
from ordlib.losses.links import LOGIT
from ordlib.models.wald import wald_table
from ordlib.study import support
from ordlib.study.inference.guards import maximum, training_rows
from ordlib.study.result import Result

MAX_COEFFICIENTS = 2_000
MAX_LEVELS = 100
_WAY_OUT = "Use parallel_tests, which frees one term at a time."


class _CutFits(NamedTuple):
    cuts: list[str]
    coef: Array  # cuts by columns
    covariance: Array  # cuts by columns by cuts by columns


def brant_test(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> pd.DataFrame:
    """Brant's test of proportional odds.

    Give the rows that the model was fitted to. A small p-value is evidence that the predictor's
    effect differs between cuts.

    Returns:
        The statistic, df and p_value, "overall" and for each predictor or term of the formula.
        If any is in doubt, a column ``reason`` says why.
    """
    fit = maximum(model, logit=True, rows=True, tests=True)
    rows = _training_rows(fit, X, y, sample_weight)
    fits = _fit_each_cut(fit, rows.block())
    differences = np.diff(fits.coef, axis=0)
    covariance = np.diff(np.diff(fits.covariance, axis=0), axis=2)
    groups = [("overall", list(range(len(fit.layout.columns))))]
    groups += [(t.name, t.columns) for t in fit.layout.terms if t.role == "shared" and t.columns]
    results, kurtosis = [], support.kurtoses(rows)
    for _, columns in groups:
        contrast = differences[:, columns].ravel()
        spread = covariance[:, columns][..., columns].reshape(len(contrast), -1)
        statistic = contrast @ np.linalg.solve(spread, contrast)
        if statistic < 0:
            raise ValueError(
                "The fits at neighbouring cuts cross too much for Brant's covariance to be valid. "
                + _WAY_OUT
            )
        df = len(contrast)
        doubt = support.of_cuts(fit, kurtosis[columns]) or support.of_test(fit, df)
        results.append((statistic, df, special.chdtrc(df, statistic), doubt))
    table = pd.DataFrame(
        results, [name for name, _ in groups], ["statistic", "df", "p_value", "reason"]
    )
    return table if table["reason"].any() else table.drop(columns="reason")


def coefficients_by_cut(
    model: Any, X: Any, y: Any = None, sample_weight: Any = None, level: float = 0.95
) -> pd.DataFrame:
    """The separate logistic fits behind `brant_test`, as a summary table by column and cut."""
    fit = maximum(model, logit=True, rows=True)
    fits = _fit_each_cut(fit, _training_rows(fit, X, y, sample_weight).block())
    errors = np.sqrt(np.einsum("kjkj->jk", fits.covariance))
    index = pd.MultiIndex.from_product([fit.layout.columns, fits.cuts], names=["column", "cut"])
    return wald_table(fits.coef.T.ravel(), errors.ravel(), index, level)


def _fit_each_cut(fit: Result, block: Block) -> _CutFits:
    design, level, _, offset = block
    labels, cuts, weight = fit.levels.classes[fit.levels.fitted], fit.levels.cuts, block.weights()
    offset = np.zeros(len(level)) if offset is None else offset / fit.predictor.scale
    centre, size = design.mean(0), design.std(0)
    standard = np.column_stack([(design - centre) / size, -np.ones(len(design))])
    coef, higher, inverses = [], [], []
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
        p = special.expit(standard @ np.append(binary.coef, binary.thresholds) + offset)
        information = weighted_gram(standard, weight * p * (1 - p))
        coef.append(binary.coef / size)
        higher.append(p)
        inverses.append(np.linalg.inv(information)[:-1] / size[:, None])

    covariance = np.empty((len(cuts), len(size)) * 2)
    for k, m in combinations_with_replacement(range(len(cuts)), 2):
        joint = weighted_gram(standard, weight * higher[m] * (1 - higher[k]))
        covariance[k, :, m] = inverses[k] @ joint @ inverses[m].T
        covariance[m, :, k] = covariance[k, :, m].T
    return _CutFits(cuts, np.array(coef), covariance)


def _training_rows(fit: Result, X: Any, y: Any, sample_weight: Any) -> Rows:
    n_levels, d = len(fit.levels.fitted), len(fit.coefficients)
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
