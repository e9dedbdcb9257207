"""Intervals for a change in a probability.

Such a change is p(1 − p) times a change in log odds. For a rare level the first factor is
uncertain too, so the product is skewed, and a symmetric interval misses on one side. The estimates
of logit p and of the second factor are nearly normal. The interval is the range of the product over
their ellipse, whose radius is that of a Wald interval. With many rows it becomes the Wald interval.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special

from ordlib._common import Array
from ordlib.study.inference.probabilities import Slopes, errors_by_level
from ordlib.study.inference.tables import Errors, identified_table
from ordlib.study.result import Result

_ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)[:, None]


class Change(NamedTuple):
    """By level."""

    size: Slopes
    probability: Slopes  # halfway through the change

    @classmethod
    def between(cls, before: Slopes, after: Slopes, step: float = 1.0) -> Self:
        return cls(after.minus(before).over(step), after.plus(before).over(2))


def changes_table(
    fit: Result, changes: list[Change], places: Array, index: pd.Index, level: float
) -> pd.DataFrame:
    """A row for each change at each of the `places` among the levels. One past the end is 0."""
    found = [np.pad(_columns(fit, each, level), ((0, 0), (0, 1)))[:, places] for each in changes]
    estimate, lower, upper, *errors = np.hstack([np.zeros((6, 0)), *found])
    table = identified_table(estimate, Errors(*errors), index, level)
    # A probability of exactly 0 or 1 has no log odds, and keeps the Wald interval.
    leans = np.isfinite(lower + upper) & table["std_error"].notna()
    table.loc[leans, "lower"], table.loc[leans, "upper"] = lower[leans], upper[leans]
    return table


@np.errstate(all="ignore")
def _columns(fit: Result, change: Change, level: float) -> Array:
    """The estimate, its limits and its `Errors`."""
    errors = errors_by_level(fit, change.size)
    p = change.probability.value
    slope = p * (1 - p)
    ratio = change.size.value / slope
    # Only the gradients of these two are used.
    of_log_odds = change.probability.times(1 / slope)
    of_ratio = change.size.times(1 / slope).minus(of_log_odds.times(ratio * (1 - 2 * p)))
    log_odds_sd = errors_by_level(fit, of_log_odds).std_error
    ratio_sd = errors_by_level(fit, of_ratio).std_error
    both = of_log_odds.times(1 / log_odds_sd).plus(of_ratio.times(1 / ratio_sd))
    correlation = np.clip(errors_by_level(fit, both).std_error ** 2 / 2 - 1, -1, 1)

    radius = errors.reference.critical_value(level)
    log_odds = special.logit(p) + radius * log_odds_sd * np.cos(_ANGLES)
    ratios = ratio + radius * ratio_sd * np.cos(_ANGLES - np.arccos(correlation))
    around = ratios * special.expit(log_odds) * special.expit(-log_odds)
    return np.array([change.size.value, around.min(0), around.max(0), *errors])
