"""Intervals for a change in a probability.

For a rare level such a change is skewed, and a symmetric interval misses on one side. But it is a
function of two estimates that are nearly normal: the log odds before and after, or for a derivative
the log odds and their slope. The interval is the range of that function over their ellipse, whose
radius is that of a Wald interval. With many rows it becomes the Wald interval.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special

from ordlib._common import Array
from ordlib.fitting import Errors
from ordlib.study.inference.probabilities import Slopes, errors_by_level
from ordlib.study.inference.tables import identified_table
from ordlib.study.result import Result

_ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)[:, None]


class Difference(NamedTuple):
    """By level."""

    before: Slopes
    after: Slopes

    @property
    def size(self) -> Slopes:
        return self.after.minus(self.before)

    def coordinates(self) -> tuple[Slopes, Slopes]:
        return _log_odds(self.before), _log_odds(self.after)

    def size_at(self, before: Array, after: Array) -> Array:
        return special.expit(after) - special.expit(before)


class Derivative(NamedTuple):
    """By level. It is p(1 − p) times the slope of the log odds."""

    size: Slopes
    probability: Slopes

    @classmethod
    def between(cls, before: Slopes, after: Slopes, step: float) -> Self:
        return cls(after.minus(before).over(step), after.plus(before).over(2))

    def coordinates(self) -> tuple[Slopes, Slopes]:
        p = self.probability.value
        log_odds = _log_odds(self.probability)
        slope = self.size.times(1 / (p * (1 - p)))
        gradient = slope.minus(log_odds.times(slope.value * (1 - 2 * p)))
        return log_odds, gradient._replace(value=slope.value)

    def size_at(self, log_odds: Array, slope: Array) -> Array:
        return slope * special.expit(log_odds) * special.expit(-log_odds)


Change = Difference | Derivative


def _log_odds(probability: Slopes) -> Slopes:
    p = probability.value
    return probability.times(1 / (p * (1 - p)))._replace(value=special.logit(p))


def changes_table(
    fit: Result, changes: Sequence[Change], places: Array, index: pd.Index, level: float
) -> pd.DataFrame:
    """A row for each change at each of the `places` among the levels. One past the end is 0."""
    found = [np.pad(_columns(fit, each, level), ((0, 0), (0, 1)))[:, places] for each in changes]
    estimate, lower, upper, *errors = np.hstack([np.zeros((6, 0)), *found])
    table = identified_table(estimate, Errors(*errors), index, level)
    # A probability of exactly 0 or 1 has no log odds, and keeps the Wald interval.
    leans = np.isfinite(lower + upper) & (table["std_error"] > 0)
    table.loc[leans, "lower"] = lower[leans]
    table.loc[leans, "upper"] = upper[leans]
    return table


@np.errstate(all="ignore")
def _columns(fit: Result, change: Change, level: float) -> Array:
    """The estimate, its limits and its `Errors`."""
    errors = errors_by_level(fit, change.size)
    first, second = change.coordinates()
    first_sd = errors_by_level(fit, first).std_error
    second_sd = errors_by_level(fit, second).std_error
    both = first.times(1 / first_sd).plus(second.times(1 / second_sd))
    correlation = np.clip(errors_by_level(fit, both).std_error ** 2 / 2 - 1, -1, 1)

    radius = errors.reference.critical_value(level)
    around = change.size_at(
        first.value + radius * first_sd * np.cos(_ANGLES),
        second.value + radius * second_sd * np.cos(_ANGLES - np.arccos(correlation)),
    )
    return np.array([change.size.value, around.min(0), around.max(0), *errors])
