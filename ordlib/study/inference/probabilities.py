"""Each level's probability with its gradient, for rows and for averages over them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordlib._common import Array, Table
from ordlib.fitting import Block, Errors
from ordlib.models.linear import LinearModel
from ordlib.models.wald import UNIDENTIFIED, with_reasons
from ordlib.study.fitting.varying import RowSlopes
from ordlib.study.inference.guards import likelihood_fit
from ordlib.study.inference.tables import by_level, delta_errors, scoped
from ordlib.study.result import Result
from ordlib.study.row_predictions import crossed_rows, normal_nodes

MAX_TABLE_ROWS = 50_000_000
CROSSED = "the thresholds cross"
_GAP = "the row has missing values"


class Slopes(NamedTuple):
    """Quantities that each depend on two neighbouring thresholds, with their gradients."""

    value: Array
    coefficients: Array
    lower: Array
    upper: Array

    def minus(self, other: Slopes) -> Slopes:
        return Slopes(*(ours - theirs for ours, theirs in zip(self, other)))

    def plus(self, other: Slopes) -> Slopes:
        return Slopes(*(ours + theirs for ours, theirs in zip(self, other)))

    def times(self, by_level: Array) -> Slopes:
        return Slopes(*((part.T * by_level).T for part in self))

    def over(self, divisor: float) -> Slopes:
        return Slopes(*(part / divisor for part in self))


def predicted_probabilities(model: LinearModel, X: Table, level: float = 0.95) -> pd.DataFrame:
    """Each row's probabilities, with intervals that are symmetric in the log odds.

    With random intercepts they are over the population, whatever group a row names.

    Parameters
    ----------
    model : estimator
        An unpenalised fit of `fit_formula`, `ProportionalOdds` or `CumulativeLink`.
    X : DataFrame, dict or array-like
        The rows to predict for.
    level : float, default=0.95
        The confidence level of the intervals.

    Returns
    -------
    DataFrame
        The estimate, std_error, lower and upper, by row and level. A probability that the data do
        not identify is NaN, as are those of a row with missing values, and a column ``reason``
        says so.

    Examples
    --------
    >>> from ordlib import datasets, fit_formula, inference
    >>> election = datasets.load_anes96()
    >>> model = fit_formula("PID ~ selfLR + educ", election)
    >>> table = inference.predicted_probabilities(model, {"selfLR": 6, "educ": 4})
    >>> table.loc[0].tail(2).round(2)
                       estimate  std_error  lower  upper
    level
    Weak Republican        0.28       0.02   0.24   0.32
    Strong Republican      0.38       0.03   0.33   0.43
    """
    fit = likelihood_fit(model, rows=True).over_population()
    frame = fit.layout.table(X)
    if len(frame) * len(fit.levels.classes) > MAX_TABLE_ROWS:
        raise ValueError(f"The limit is {MAX_TABLE_ROWS:,} rows times levels. Give fewer rows.")
    design = fit.layout.design(frame)
    found = np.empty((5, len(design), len(fit.levels.fitted)))
    crossed = crossed_rows(fit, design)
    block = fit.layout.rows(design).block()
    for j, slopes in enumerate(_slopes_by_level(fit, block)):
        in_w = slopes.dz[:, None] * fit.predictor.columns(block.X).shared
        loss = Slopes(slopes.loss, np.hstack([in_w, slopes.others]), slopes.lower, slopes.upper)
        relative = level_errors(fit, j, loss)
        value = np.where(np.isnan(relative.std_error) | crossed, np.nan, loss.value)
        interval = log_odds_interval(np.exp(-value), -np.expm1(-value), relative, level)
        found[:, :, j] = *interval.values(), relative.df
    *columns, df = (fit.levels.by_level(values).ravel() for values in found)
    table = pd.DataFrame(dict(zip(interval, columns)), by_level(frame.index, "row", fit))
    reasons = np.select([np.isnan(design).any(axis=1), crossed], [_GAP, CROSSED], UNIDENTIFIED)
    return scoped(with_reasons(table, df, reasons.repeat(len(fit.levels.classes))), fit)


@np.errstate(all="ignore")
def log_odds_interval(p: Array, rest: Array, relative: Errors, level: float) -> dict[str, Array]:
    """Make intervals from the errors of log p.

    `rest` is 1 − p, which the caller may know to more digits.
    """
    log_odds = np.log(p) - np.log(rest)
    reach = relative.reference.critical_value(level) * relative.std_error / rest
    reach = np.nan_to_num(reach, posinf=0)
    columns = {
        "std_error": np.where(p == 0, 0, p * relative.std_error),
        "lower": special.expit(log_odds - reach),
        "upper": special.expit(log_odds + reach),
    }
    is_unknown = np.isnan(relative.df)
    return {"estimate": p} | {name: np.where(is_unknown, np.nan, c) for name, c in columns.items()}


def averages(fit: Result, design: Array, weight: Array | None, shift: float = 0.0) -> Slopes:
    """Return each level's mean probability, with every score raised by `shift`."""

    def sums(block: Block) -> tuple[Array, ...]:
        x = fit.predictor.columns(block.X).shared
        levels = []
        for loss, dz, others, lower, upper in _slopes_by_level(fit, block):
            p = block.weighted(np.exp(-loss))
            coefficients = np.append((p * dz) @ x, p @ others)
            levels.append((p.sum(), -coefficients, -p @ lower, -p @ upper))
        return tuple(map(np.array, zip(*levels)))

    rows = fit.layout.rows(design, weight=weight)
    if shift:
        rows = replace(
            rows, offset=np.full(len(rows), shift) + (0 if rows.offset is None else rows.offset)
        )
    crossed = crossed_rows(fit, design).any()
    return Slopes(*rows.sum(sums)).over(np.nan if crossed else rows.total_weight)


def level_errors(fit: Result, j: int, of: Slopes) -> Errors:
    """Apply the delta method to quantities that depend on level j's two thresholds."""
    gradient = [of.coefficients]
    if j > 0:
        gradient.append(of.lower)
    if j < fit.predictor.n_thresholds:
        gradient.append(of.upper)
    return delta_errors(fit.covariance, np.column_stack(gradient), slice(max(j - 1, 0), j + 1))


def errors_by_level(fit: Result, quantities: Sequence[Slopes]) -> Errors:
    """Apply the delta method to quantities that have a value at each level, a row for each."""
    parts = [np.stack(part, axis=1) for part in zip(*quantities)]
    by_level = [level_errors(fit, j, Slopes(*at)) for j, at in enumerate(zip(*parts))]
    return Errors(*np.stack(by_level, axis=-1))


def _slopes_by_level(fit: Result, block: Block) -> Iterator[RowSlopes]:
    """Yield each level's slopes, which with random intercepts are those of the mixture.

    `others` is then the slope in their sd.
    """
    sd = fit.total_sd
    offset = np.zeros(len(block.X)) if block.offset is None else block.offset
    point = fit.estimates.point
    for j in range(len(fit.levels.fitted)):
        at = block._replace(level=np.full(len(block.X), j))
        if not sd:
            yield fit.predictor.row_slopes(fit.link, point, at)
            continue
        p = np.zeros(len(offset))
        slopes = np.zeros((4, len(offset)))
        for t, mass in normal_nodes(sd):
            node = fit.predictor.row_slopes(fit.link, point, at._replace(offset=offset + sd * t))
            share = mass * np.exp(-node.loss)
            p = p + share
            slopes += share * [node.dz, t * node.dz, node.lower, node.upper]
        dz, d_sd, lower, upper = slopes / np.where(p > 0, p, 1)
        with np.errstate(divide="ignore"):
            loss = np.maximum(-np.log(p), 0)
        yield RowSlopes(loss, dz, d_sd[:, None], lower, upper)
