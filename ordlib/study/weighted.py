"""Summaries of a column in which a row of weight 3 counts as three copies of it."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ordlib._common import Array
from ordlib.inputs.features import are_whole


def as_counts(weight: Array | None, n_rows: int) -> Array:
    """Weights that are not whole count nobody, so they are made to add up to the rows."""
    if weight is None:
        return np.ones(n_rows)
    return weight if are_whole(weight) else weight / weight.mean()


def quantiles(values: ArrayLike, shares: ArrayLike, counts: Array) -> Array:
    """What `np.quantile` gives for the repeated values."""
    values = np.asarray(values, dtype=float)
    order = np.argsort(values)
    ends = counts[order].cumsum()
    position = np.asarray(shares) * (ends[-1] - 1)

    def value_at(place: Array) -> Array:
        row = np.searchsorted(ends, place, side="right")
        return values[order[np.minimum(row, len(values) - 1)]]

    below = value_at(np.floor(position))
    above = value_at(np.floor(position) + 1)
    return below + (position % 1) * (above - below)


def commonest(column: pd.Series, counts: Array) -> object:
    totals = pd.Series(counts).groupby(column.reset_index(drop=True), observed=True).sum()
    return totals.idxmax()


def kurtosis(X: Array, counts: Array) -> float:
    """Mardia's: the mean fourth power of the rows' Mahalanobis distances from their mean."""
    share = counts / counts.sum()
    X = X - share @ X
    sd = np.sqrt(share @ X**2)
    X = X[:, sd > 0] / sd[sd > 0]
    precision = np.linalg.pinv(X.T @ (X * share[:, None]), 1e-12, hermitian=True)
    return float(share @ ((X @ precision) * X).sum(1) ** 2)
