"""Each level's probability with its gradient, for rows and for averages over them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ordlib._common import Array, warn
from ordlib.exceptions import LevelWarning
from ordlib.fitting.rows import Block
from ordlib.models.wald import critical_value
from ordlib.study.fitting.varying import RowSlopes
from ordlib.study.inference.guards import Maximum, maximum
from ordlib.study.result import Result, normal_nodes

MAX_TABLE_ROWS = 50_000_000


def predicted_probabilities(model: Any, X: Any, level: float = 0.95) -> pd.DataFrame:
    """Each row's probabilities, with intervals that are symmetric in the log odds, as in ``clm``.

    With random intercepts they are over the population, whatever group a row names.

    Returns:
        The estimate, std_error, lower and upper, indexed by row and level. A probability that the
        data do not identify is NaN.
    """
    fit = maximum(model, rows=True).over_population()
    frame = fit.table(X)
    if len(frame) * len(fit.classes) > MAX_TABLE_ROWS:
        raise ValueError(f"The limit is {MAX_TABLE_ROWS:,} rows times levels. Give fewer rows.")
    design = fit.design(frame)
    losses, errors = np.empty((2, len(design), len(fit.fitted_levels)))
    for j, slopes in enumerate(_slopes_by_level(fit, block := fit.rows(design).block())):
        in_w = slopes.dz[:, None] * fit.predictor.columns(block.X)[0]
        gradient = np.column_stack([in_w, slopes.others, slopes.lower, slopes.upper])
        losses[:, j], errors[:, j] = slopes.loss, level_errors(fit, j, gradient)
    losses[np.isnan(errors) | crossed_rows(fit, design)[:, None]] = np.nan
    p = np.exp(-losses)
    with np.errstate(all="ignore"):
        columns = log_odds_interval(p, -np.expm1(-losses), errors, level)
    table = {name: fit.by_level(values).ravel() for name, values in columns.items()}
    return scoped(pd.DataFrame(table, by_level(frame.index, "row", fit)), fit)


def log_odds_interval(
    p: Array, rest: Array, relative_error: Array, level: float
) -> dict[str, Array]:
    """`rest` is 1 − p, which the caller may know to more digits."""
    log_odds = np.log(p) - np.log(rest)
    reach = np.nan_to_num(critical_value(level) * relative_error / rest, posinf=0)
    limits = {"lower": special.expit(log_odds - reach), "upper": special.expit(log_odds + reach)}
    return {"estimate": p, "std_error": np.where(p == 0, 0, p * relative_error)} | limits


def averages(fit: Maximum, design: Array, weight: Array | None, shift: float = 0.0) -> Array:
    """For each level: the mean probability, its slopes in the coefficients, and in its two cuts."""

    def sums(block: Block) -> tuple[Array]:
        x, by_level = fit.predictor.columns(block.X)[0], []
        for loss, dz, others, lower, upper in _slopes_by_level(fit, block):
            p = block.weighted(np.exp(-loss))
            by_level.append(np.hstack([-p.sum(), (p * dz) @ x, p @ others, p @ lower, p @ upper]))
        return (-np.array(by_level),)

    rows = fit.rows(design, weight=weight)
    if shift:
        rows = replace(
            rows, offset=np.full(len(rows), shift) + (0 if rows.offset is None else rows.offset)
        )
    means = rows.sum(sums)[0] / rows.total_weight
    return means * np.nan if crossed_rows(fit, design, weight).any() else means


def level_errors(fit: Maximum, j: int, gradient: Array) -> Array:
    """The delta method, for slopes in the coefficients and then in level j's two thresholds."""
    infinite = [-2] * (j == 0) + [-1] * (j == fit.predictor.n_thresholds)
    return fit.covariance.errors(np.delete(gradient, infinite, 1), slice(max(j - 1, 0), j + 1))


def crossed_rows(fit: Result, design: Array, weight: Array | None = None) -> Array:
    if weight is not None and fit.predictor.n_nominal:  # no other fit can cross, so spare the copy
        design = design[weight > 0]
    crossed, message = fit.crossing(design)
    if message:
        warn(LevelWarning(message))
    return crossed


def _slopes_by_level(fit: Maximum, block: Block) -> Iterator[RowSlopes]:
    """With random intercepts, those of the mixture. `others` is then the slope in their sd."""
    sd, offset = fit.total_sd, np.zeros(len(block.X)) if block.offset is None else block.offset
    for j in range(len(fit.fitted_levels)):
        at = block._replace(level=np.full(len(block.X), j))
        if not sd:
            yield fit.predictor.row_slopes(fit.link, fit.point, at)
            continue
        p, slopes = np.zeros(len(offset)), np.zeros((4, len(offset)))
        for t, mass in normal_nodes(sd):
            node = fit.predictor.row_slopes(
                fit.link, fit.point, at._replace(offset=offset + sd * t)
            )
            p = p + (share := mass * np.exp(-node.loss))
            slopes += share * [node.dz, t * node.dz, node.lower, node.upper]
        dz, d_sd, lower, upper = slopes / np.where(p > 0, p, 1)
        with np.errstate(divide="ignore"):
            loss = np.maximum(-np.log(p), 0)
        yield RowSlopes(loss, dz, d_sd[:, None], lower, upper)


def by_level(keys: Any, name: Any, fit: Result) -> pd.MultiIndex:
    levels = pd.CategoricalIndex(fit.classes, fit.classes, ordered=True)
    keys = pd.Index(list(keys), tupleize_cols=False)
    codes, distinct = keys.factorize()  # in order of appearance, so that the index counts as sorted
    grid = [codes.repeat(len(levels)), np.tile(np.arange(len(levels)), len(keys))]
    return pd.MultiIndex([distinct, levels], grid, names=[name, "level"])


def scoped(table: pd.DataFrame, fit: Result, scope: str = "over the population") -> pd.DataFrame:
    """With random intercepts, a table's heading says whom it is about."""
    return table.rename_axis(columns=scope) if fit.random_sd else table
