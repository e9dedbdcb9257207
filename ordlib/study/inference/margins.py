"""What a fit says about probabilities, averaged over rows, with errors by the delta method."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ordlib._common import Array, choose
from ordlib.fitting import Rows
from ordlib.models.estimates import two_values
from ordlib.study.inference.derivatives import design_slope, design_with
from ordlib.study.inference.effects import variable
from ordlib.study.inference.guards import maximum
from ordlib.study.inference.probabilities import Slopes, averages, level_errors, log_odds_interval
from ordlib.study.inference.tables import by_level, delta_errors, identified_table, scoped
from ordlib.study.result import Result
from ordlib.study.support import warn_of_thin_levels

MAX_VALUES = 1_000
RANKS = "mean rank"
_STEP = 1e-4  # of a central difference, in units of the noise: its error is about 1e-9


def adjusted_predictions(
    model: Any,
    X: Any,
    by: Any,
    *,
    what: str = "probability",
    at: Mapping[Any, Any] | None = None,
    difference: bool = False,
    sample_weight: Any = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """Give every row of X each value of one column in turn, and average the predictions.

    Args:
        by: A column, for all its values, or ``{column: values}``.
        what: "probability", "exceedance" for P(y ≥ level), or "mean". That is the mean of labels
            that are numbers, even as text. Otherwise it is of ranks from 1, as the table says.
        at: Values at which to hold other columns.
        difference: Whether to subtract the result at the first value. For categories that is the
            reference.

    Returns:
        The estimate, std_error, lower and upper, by value and level, or for "mean" by value.
        Intervals of probabilities are symmetric in the log odds.
    """
    fit = maximum(model, rows=True).over_population()
    summarise = choose("what", what, {"probability": _shares, "exceedance": _tails, "mean": _mean})
    if not isinstance(at, Mapping | pd.Series | None):
        raise ValueError(f"at takes a value for each column, as {{'age': 40}}, not {at!r}.")
    held = {variable(fit, key): value for key, value in ({} if at is None else at).items()}
    name, values = _values(fit, by)
    supplied = [*held] if values is None else [*held, name]
    frame = fit.layout.table(X, sample_weight, supplied=supplied)
    if name in held or any(np.ndim(value) for value in held.values()):
        raise ValueError("at holds columns other than by's, each at one value.")
    if values is not None:
        _check_number_of_values(name, values)
    frame = frame.assign(**held)
    if values is not None and name not in frame:
        frame = frame.assign(**{name: values[0]})
    frame, _, weight = fit.layout.population(frame, sample_weight)
    if values is None:
        values = sorted(frame[name].unique())
        _check_number_of_values(name, values)
    design = fit.layout.design(frame)

    if difference and what != "mean":
        warn_of_thin_levels(fit)
    means = [_averages_at(fit, design, frame, name, value, weight) for value in values]
    results = [summarise(fit, mean.minus(means[0]) if difference else mean) for mean in means]
    estimate, error = np.array(results).transpose(1, 0, 2)
    index = pd.Index(values, name=name) if what == "mean" else by_level(values, name, fit)
    table = identified_table(estimate.ravel(), error.ravel(), index, level).drop(
        columns=["z", "p_value"]
    )
    if what != "mean" and not difference:
        p = table["estimate"].clip(0, 1).to_numpy()
        with np.errstate(all="ignore"):
            table = table.assign(**log_odds_interval(p, 1 - p, error.ravel() / p, level))
    table = scoped(table, fit)
    if what == "mean" and level_values(fit) is None:
        return table.rename_axis(columns=", ".join(filter(None, [RANKS, table.columns.name])))
    return table


def level_values(fit: Result) -> Array | None:
    """The levels as numbers, if they all are."""
    if fit.levels.classes.dtype.kind in "Mm":
        return None
    values = pd.to_numeric(fit.levels.classes, errors="coerce").astype(float)
    return values if np.isfinite(values).all() else None


def _values(fit: Result, by: Any) -> tuple[str, list[Any] | None]:
    """The column that `by` names, and its values, unless they must be found in the rows."""
    if isinstance(by, list | tuple) or (isinstance(by, Mapping) and len(by) != 1):
        raise ValueError("by takes one column. To cross it with another, repeat the call with at=.")
    if isinstance(by, Mapping):
        ((name, given),) = by.items()
        if not np.ndim(given) and not isinstance(given, str) and np.iterable(given):
            raise ValueError(f"Give the values of {name!r} as a list, whose order the table keeps.")
        return variable(fit, name), list(given if np.ndim(given) else [given])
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
    fit: Result, design: Array, frame: pd.DataFrame, name: str, value: Any, weight: Array | None
) -> Slopes:
    """NaN where not identified, or a difference would take a separated 0 or 1 as certain."""
    means = averages(fit, design_with(fit, design, frame, name, value), weight)
    if fit.covariance.flat.size:
        loose = np.isnan(_errors(fit, means))
        for part in means:
            part[loose] = np.nan
    return means


def _errors(fit: Result, by_level: Slopes) -> Array:
    levels = range(len(by_level.value))
    return np.hstack([level_errors(fit, j, by_level.at(slice(j, j + 1))) for j in levels])


def _shares(fit: Result, means: Slopes) -> Array:
    """The estimates, and under them their errors, as `_tails` and `_mean` also give them."""
    return fit.levels.by_level(np.array([means.value, _errors(fit, means)]))


def _tails(fit: Result, means: Slopes) -> Array:
    value, coefficients = (part[::-1].cumsum(0)[::-1] for part in (means.value, means.coefficients))
    value[0], coefficients[0] = value[0].round(), 0  # all rows reach the lowest level
    # The slopes in all higher thresholds cancel.
    tails = Slopes(value, coefficients, means.lower, np.zeros(len(value)))
    # A level with no rows is exceeded as often as the next one that has some.
    places = np.searchsorted(fit.levels.fitted, np.arange(len(fit.levels.classes)))
    return np.pad([value, _errors(fit, tails)], ((0, 0), (0, 1)))[:, places]


def _mean(fit: Result, means: Slopes) -> Array:
    numbers, fitted = level_values(fit), fit.levels.fitted
    values = fitted + 1 if numbers is None else numbers[fitted]
    by_threshold = (values * means.lower)[1:] + (values * means.upper)[:-1]
    gradient = np.append(values @ means.coefficients, by_threshold)
    return np.array(
        [[values @ means.value], delta_errors(fit.covariance, gradient[None], slice(None))]
    )


def marginal_effects(
    model: Any, X: Any, sample_weight: Any = None, level: float = 0.95
) -> pd.DataFrame:
    """The average effect of each predictor on each level's probability, over the rows of X.

    For a number it is the derivative, which passes through a formula's transforms and interactions.
    Each category is compared with the reference. For a number that had only two values in the fit,
    it is the change from the lower to the higher.

    Returns:
        The columns of a summary, by predictor and level.
    """
    fit = maximum(model, rows=True).over_population()
    frame, _, weight = fit.layout.population(fit.layout.table(X, sample_weight), sample_weight)
    effects = dict(_effects(fit, frame, weight))
    warn_of_thin_levels(fit)
    results = np.reshape(
        [_shares(fit, means) for means in effects.values()], (-1, 2, len(fit.levels.classes))
    )
    estimate, error = results[:, 0].ravel(), results[:, 1].ravel()
    index = by_level(effects, "predictor", fit)
    return scoped(identified_table(estimate, error, index, level), fit)


def _two_valued(fit: Result, frame: pd.DataFrame) -> Mapping[str, tuple[float, float]]:
    """As in the fit. An older stored model does not record them, so there the rows decide."""
    if fit.estimates.two_valued is not None:
        return fit.estimates.two_valued
    numbers = [name for name in fit.layout.variables if name not in fit.layout.categories]
    return two_values(Rows(frame[numbers].to_numpy(float), np.zeros(len(frame), int)), numbers)


def _effects(
    fit: Result, frame: pd.DataFrame, weight: Array | None
) -> Iterator[tuple[str, Slopes]]:
    design, by_score = fit.layout.design(frame), None
    two_valued = _two_valued(fit, frame)
    for name in fit.layout.variables:
        term, *others = [term for term in fit.layout.terms if name in term.variables]
        if name in fit.layout.categories:
            first, *rest = _reference_first(fit, name)
            reference = _averages_at(fit, design, frame, name, first, weight)
            for value in rest:
                changed = _averages_at(fit, design, frame, name, value, weight)
                yield f"{name}: {value} vs {first}", changed.minus(reference)
        elif name in two_valued:
            low, high = two_valued[name]
            before = _averages_at(fit, design, frame, name, low, weight)
            after = _averages_at(fit, design, frame, name, high, weight)
            is_indicator = (low, high) == (0, 1)
            yield name if is_indicator else f"{name}: {high:g} vs {low:g}", after.minus(before)
        elif not others and term.factors == {name} and term.role == "shared":
            # All plain columns act through the score alone, so they share one derivative.
            if by_score is None:
                X = fit.layout.rows(design).X
                step = _STEP * fit.predictor.parts(fit.estimates.point, X, None).sigma.min()
                up, down = (averages(fit, design, weight, shift) for shift in (step, -step))
                by_score = up.minus(down).over(2 * step)
            (j,) = term.columns
            effect = Slopes(*(fit.coefficients[j] * part for part in by_score))
            effect.coefficients[:, j] += by_score.value
            yield name, effect
        else:
            direction = design_slope(fit, design, frame, name)
            step = _STEP / _speed(fit, direction, frame[name].to_numpy(dtype=float))
            up, down = (averages(fit, design + h * direction, weight) for h in (step, -step))
            yield name, up.minus(down).over(2 * step)


def _speed(fit: Result, direction: Array, x: Array) -> float:
    """About how fast the fastest row's edges move with x, and at least one over its spread."""
    moving = fit.layout.rows(direction)
    speed = np.abs(moving.X[:, fit.predictor.column_of] * fit.coefficients).max(initial=0)
    speed += 0 if moving.offset is None else np.abs(moving.offset).max()
    return max(speed / fit.predictor.scale, 1 / (x.std() or abs(x[0]) or 1.0))
