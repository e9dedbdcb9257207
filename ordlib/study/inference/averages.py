"""What a fit says about probabilities, averaged over rows, with errors by the delta method."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ordlib._common import Array, Column, Table, choose
from ordlib.fitting import Errors
from ordlib.models.linear import LinearModel
from ordlib.models.wald import UNIDENTIFIED
from ordlib.study.inference.changes import Change, Derivative, Difference, at_places, changes_table
from ordlib.study.inference.derivatives import design_slope, design_with
from ordlib.study.inference.dummies import dummies_of
from ordlib.study.inference.effects import variable
from ordlib.study.inference.guards import likelihood_fit
from ordlib.study.inference.probabilities import (
    CROSSED,
    Slopes,
    averages,
    errors_by_level,
    log_odds_interval,
)
from ordlib.study.inference.tables import by_level, delta_errors, identified_table, scoped
from ordlib.study.result import Result

MAX_VALUES = 1_000
RANKS = "mean rank"
# A central difference of this step, in units of the noise, has an error of about 1e-9.
_STEP = 1e-4
_NO_SLOPE = "it has a step or an infinite slope: compare values with adjusted_predictions"


def adjusted_predictions(
    model: LinearModel,
    X: Table,
    by: str | int | Mapping[str, Any],
    *,
    what: str = "probability",
    at: Mapping[Any, Any] | None = None,
    difference: bool = False,
    sample_weight: Column | None = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Give every row each value of one column in turn, and average the predictions.

    Parameters
    ----------
    model : estimator
        An unpenalised fit of `fit_formula`, `ProportionalOdds` or `CumulativeLink`.
    X : DataFrame or array-like
        The rows to average over.
    by : str or dict
        A column, for all its values, or ``{column: values}``.
    what : {"probability", "exceedance", "mean"}, default="probability"
        The exceedance is P(y ≥ level). The mean is that of the labels if they are numbers, even as
        text. Otherwise it is that of ranks from 1, as the table says.
    at : dict, optional
        Values at which to hold other columns.
    difference : bool, default=False
        Whether to subtract the result at the first value. For categories that is the reference.
    sample_weight : array-like of shape (n_rows,), optional
        Their weights. A formula fit finds its own in X.
    level : float, default=0.95
        The confidence level of the intervals.

    Returns
    -------
    DataFrame
        The estimate, std_error, lower and upper, by value and level, or for "mean" by value.
        Intervals of probabilities are symmetric in the log odds. Those of their differences lean as
        in `marginal_effects`.

    Examples
    --------
    >>> from ordlib import datasets, fit_formula, inference
    >>> election = datasets.load_anes96()
    >>> model = fit_formula("PID ~ selfLR + educ", election)
    >>> by = {"selfLR": [2, 6]}
    >>> inference.adjusted_predictions(model, election, by, what="mean").round(2)
    mean rank  estimate  std_error  lower  upper
    selfLR
    2              1.75       0.07   1.62   1.88
    6              5.63       0.08   5.47   5.79
    """
    fit = likelihood_fit(model, rows=True).over_population()
    choose("what", what, dict.fromkeys(["probability", "exceedance", "mean"]))
    if not isinstance(at, Mapping | pd.Series | None):
        raise ValueError(f"at takes a value for each column, as {{'age': 40}}, not {at!r}.")
    held = {variable(fit, key): value for key, value in ({} if at is None else at).items()}
    name, values = _values(fit, by)
    supplied = [*held] if values is None else [*held, name]
    frame = fit.layout.table(X, sample_weight, supplied=supplied)
    if name in held or any(np.ndim(value) for value in held.values()):
        raise ValueError("at holds columns other than by's, each at one value.")
    frame = frame.assign(**held)
    if values is not None:
        _check_number_of_values(name, values)
        if name not in frame:
            frame = frame.assign(**{name: values[0]})
    frame, _, weight = fit.layout.population(frame, sample_weight)
    if values is None:
        values = sorted(frame[name].unique())
        _check_number_of_values(name, values)
    design = fit.layout.design(frame)

    dummies = dummies_of(fit, frame)
    settings = [dummies.setting(held | {name: value}) for value in values]
    means = [_averages_at(fit, design, frame, setting, weight) for setting in settings]
    if what == "mean":
        means = [mean.minus(means[0]) for mean in means] if difference else means
        table = _mean_table(fit, means, pd.Index(values, name=name), level)
    else:
        places = _places_of_levels(fit, what)
        means = [_tails(mean) for mean in means] if what == "exceedance" else means
        index = by_level(values, name, fit)
        if difference:
            changes = [Difference(means[0], mean) for mean in means]
            table = changes_table(fit, changes, places, index, level, _no_estimate(fit))
        else:
            table = _probability_table(fit, means, places, index, level)
    table = scoped(table.drop(columns=["z", "p_value", "df"], errors="ignore"), fit)
    if what == "mean" and level_values(fit) is None:
        return table.rename_axis(columns=", ".join(filter(None, [RANKS, table.columns.name])))
    return table


def level_values(fit: Result) -> Array | None:
    """Return the levels as numbers, if they all are."""
    if fit.levels.classes.dtype.kind in "Mm":
        return None
    values = pd.to_numeric(fit.levels.classes, errors="coerce").astype(float)
    return values if np.isfinite(values).all() else None


def _values(fit: Result, by: str | int | Mapping[str, Any]) -> tuple[str, list[Any] | None]:
    """Return the column that `by` names, and its values, unless they must be found in the rows."""
    if isinstance(by, list | tuple) or (isinstance(by, Mapping) and len(by) != 1):
        raise ValueError("by takes one column. To cross it with another, repeat the call with at=.")
    if isinstance(by, Mapping):
        ((name, given),) = by.items()
        if not np.ndim(given) and not isinstance(given, str) and np.iterable(given):
            raise ValueError(f"Give the values of {name!r} as a list, whose order the table keeps.")
        return variable(fit, name), list(given) if np.ndim(given) else [given]
    name = variable(fit, by)
    return name, _reference_first(fit, name) if name in fit.layout.categories else None


def _check_number_of_values(name: str, values: list[Any]) -> None:
    if not 0 < len(values) <= MAX_VALUES:
        raise ValueError(
            f"{name!r} has {len(values):,} values, and the limit is 1 to {MAX_VALUES:,}. Choose "
            f"some, as in by={{{name!r}: [10, 20]}}."
        )


def _reference_first(fit: Result, name: str) -> list[Any]:
    return sorted(
        fit.layout.categories[name], key=lambda value: value != fit.layout.references.get(name)
    )


def _averages_at(
    fit: Result,
    design: Array,
    frame: pd.DataFrame,
    values: Mapping[str, Any],
    weight: Array | None,
) -> Slopes:
    """Average the probabilities, with NaN where the data do not identify them."""
    means = averages(fit, design_with(fit, design, frame, values), weight)
    if fit.covariance.flat.size:
        loose = np.isnan(errors_by_level(fit, [means]).std_error[0])
        for part in means:
            part[loose] = np.nan
    return means


def _no_estimate(fit: Result) -> str:
    return f"{UNIDENTIFIED}, or {CROSSED}" if fit.predictor.n_nominal else UNIDENTIFIED


def _tails(means: Slopes) -> Slopes:
    """Return the chance of each level or a higher one."""
    value = means.value[::-1].cumsum(0)[::-1]
    coefficients = means.coefficients[::-1].cumsum(0)[::-1]
    value[0] = value[0].round()  # All rows reach the lowest level. Rounding keeps a NaN.
    coefficients[0] = 0
    # The slopes in all higher thresholds cancel.
    return Slopes(value, coefficients, means.lower, np.zeros(len(value)))


def _places_of_levels(fit: Result, what: str) -> Array:
    """Return each level's place among the fitted ones. The place past their end stands for 0."""
    fitted = fit.levels.fitted
    levels = np.arange(len(fit.levels.classes))
    places = np.searchsorted(fitted, levels)
    if what == "exceedance":  # An empty level is reached as often as the next one with rows.
        return places
    return np.where(np.isin(levels, fitted), places, len(fitted))


def _probability_table(
    fit: Result, means: list[Slopes], places: Array, index: pd.Index, level: float
) -> pd.DataFrame:
    columns = np.array([[mean.value for mean in means], *errors_by_level(fit, means)])
    p, std_error, df, inflation = at_places(columns, places)
    table = identified_table(p, Errors(std_error, df, inflation), index, level, _no_estimate(fit))
    p = table["estimate"].clip(0, 1).to_numpy()
    with np.errstate(all="ignore"):
        relative = Errors(std_error / p, df, inflation)
    return table.assign(**log_odds_interval(p, 1 - p, relative, level))


def _mean_table(fit: Result, means: list[Slopes], index: pd.Index, level: float) -> pd.DataFrame:
    numbers = level_values(fit)
    fitted = fit.levels.fitted
    values = fitted + 1 if numbers is None else numbers[fitted]
    gradients = []
    for mean in means:
        by_threshold = (values * mean.lower)[1:] + (values * mean.upper)[:-1]
        gradients.append(np.append(values @ mean.coefficients, by_threshold))
    errors = delta_errors(fit.covariance, np.array(gradients), slice(None))
    estimate = np.array([values @ mean.value for mean in means])
    return identified_table(estimate, errors, index, level, _no_estimate(fit))


def marginal_effects(
    model: LinearModel, X: Table, sample_weight: Column | None = None, level: float = 0.95
) -> pd.DataFrame:
    """The average effect of each predictor on each level's probability.

    For a number it is the derivative, which passes through a formula's transforms and interactions.
    Each category is compared with the reference. For a number that had only two values in the fit,
    it is the change from the lower to the higher. A dummy column is compared with the rows that
    have none of its factor's dummies.

    Parameters
    ----------
    model : estimator
        An unpenalised fit of `fit_formula`, `ProportionalOdds` or `CumulativeLink`.
    X : DataFrame or array-like
        The rows to average over.
    sample_weight : array-like of shape (n_rows,), optional
        Their weights. A formula fit finds its own in X.
    level : float, default=0.95
        The confidence level of the intervals.

    Returns
    -------
    DataFrame
        The columns of a summary, by predictor and level. An effect on a rare level grows with that
        level's probability, so its interval leans away from 0. z and the p-value come from the
        same log odds as the interval. An effect that cannot be had is NaN, with a ``reason``.

    Examples
    --------
    >>> from ordlib import datasets, fit_formula, inference
    >>> election = datasets.load_anes96()
    >>> model = fit_formula("PID ~ selfLR + educ", election)
    >>> effects = inference.marginal_effects(model, election)
    >>> effects.loc[("selfLR", "Strong Republican"), ["estimate", "std_error"]].round(3).tolist()
    [0.122, 0.006]
    """
    fit = likelihood_fit(model, rows=True).over_population()
    frame, _, weight = fit.layout.population(fit.layout.table(X, sample_weight), sample_weight)
    effects = dict(_effects(fit, frame, weight))
    index = by_level(effects, "predictor", fit)
    places = _places_of_levels(fit, "probability")
    reasons = [_no_estimate(fit) if change else _NO_SLOPE for change in effects.values()]
    changes = [change or _unknown_change(fit) for change in effects.values()]
    table = changes_table(fit, changes, places, index, level, np.repeat(reasons, len(places)))
    return scoped(table, fit)


def _unknown_change(fit: Result) -> Change:
    by_level = np.full(len(fit.levels.fitted), np.nan)
    n_coefficients = len(fit.covariance.factor) - fit.predictor.n_thresholds
    unknown = Slopes(by_level, np.outer(by_level, np.ones(n_coefficients)), by_level, by_level)
    return Derivative(unknown, unknown)


def _effects(
    fit: Result, frame: pd.DataFrame, weight: Array | None
) -> Iterator[tuple[str, Change | None]]:
    design = fit.layout.design(frame)
    by_score = None
    dummies = dummies_of(fit, frame)

    def averages_at(name: str, value: object) -> Slopes:
        return _averages_at(fit, design, frame, dummies.setting({name: value}), weight)

    for name in fit.layout.variables:
        term, *others = [term for term in fit.layout.terms if name in term.variables]
        if name in fit.layout.categories:
            first, *rest = _reference_first(fit, name)
            reference = averages_at(name, first)
            for value in rest:
                yield f"{name}: {value} vs {first}", Difference(reference, averages_at(name, value))
        elif name in dummies.values:
            low, high = dummies.values[name]
            is_indicator = (low, high) == (0, 1)
            title = name if is_indicator else f"{name}: {high:g} vs {low:g}"
            yield title, Difference(averages_at(name, low), averages_at(name, high))
        elif not others and term.factors == {name} and term.role == "shared":
            # All plain columns act through the score alone, so they share one derivative.
            if by_score is None:
                X = fit.layout.rows(design).X
                step = _STEP * fit.predictor.parts(fit.estimates.point, X, None).sigma.min()
                up, down = (averages(fit, design, weight, shift) for shift in (step, -step))
                by_score = Derivative.between(down, up, 2 * step)
            (j,) = term.columns
            effect = Slopes(*(fit.coefficients[j] * part for part in by_score.size))
            effect.coefficients[:, j] += by_score.size.value
            yield name, Derivative(effect, by_score.probability)
        elif (direction := design_slope(fit, design, frame, name)) is None:
            yield name, None
        else:
            step = _STEP / _speed(fit, direction, frame[name].to_numpy(dtype=float))
            up, down = (averages(fit, design + h * direction, weight) for h in (step, -step))
            yield name, Derivative.between(down, up, 2 * step)


def _speed(fit: Result, direction: Array, x: Array) -> float:
    """Estimate how fast the fastest row's edges move with x, and at least one over its spread."""
    moving = fit.layout.rows(direction)
    speed = np.abs(moving.X[:, fit.predictor.column_of] * fit.coefficients).max(initial=0)
    speed += 0 if moving.offset is None else np.abs(moving.offset).max()
    return max(speed / fit.predictor.scale, 1 / (x.std() or abs(x[0]) or 1.0))
