"""What a linear fit knows, as one typed value. The summary prints it, and study/ builds on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ordlib._common import Array
from ordlib.fitting.covariance import Covariance
from ordlib.fitting.freedom import DegreesOfFreedom
from ordlib.fitting.rows import Rows, dense
from ordlib.inputs.features import are_whole
from ordlib.losses.custom import as_link, restored_link, stored_link
from ordlib.losses.links import Link
from ordlib.models.predictions import Levels

_FIRST_ROWS = 32  # These rule out nearly every column of measurements, at no cost.


class Fingerprint(NamedTuple):
    """A fit keeps no rows. This tells whether other rows, or another fit's, are the same."""

    loglik: float = np.nan  # at the estimates, with any random intercepts at 0
    columns: Mapping[str, float] = {}  # the `correlations` of those that have names
    groups: Mapping[str, float] = {}  # a number for each way in which the rows are grouped
    offset: tuple[float, ...] = ()  # its `offset_moments`, if there is one

    def changed(self, columns: Mapping[str, float]) -> list[str]:
        """Of the columns that both know, those that differ. One may have been single precision."""
        return [name for name, r in columns.items() if abs(r - self.columns.get(name, r)) > 1e-5]

    def regrouped(self, groups: Mapping[str, float]) -> list[str]:
        return [n for n, s in groups.items() if abs(s - self.groups.get(n, s)) > 1e-9 * s]


@dataclass(frozen=True)
class Estimates:
    estimator: str
    loss: str
    levels: Levels
    names: list[str] | None  # of the coefficients, unless X had none
    coefficients: Array
    cuts: Array  # the thresholds between the fitted levels
    held: bool  # whether those were given
    offset_given: bool  # as an array, and so unknown for any other rows
    alpha: float
    objective: float
    notes: list[str]

    # A likelihood also has these.
    link: Link | None = None
    scale: float = 1.0
    loglik: float = np.nan
    n_parameters: int = 0
    covariance: Covariance | None = None
    fingerprint: Fingerprint = Fingerprint()
    needs_refit: str = ""  # why a stored fit cannot answer questions about rows
    are_counts: bool = True  # whether the weights can be numbers of rows
    two_valued: Mapping[str, tuple[float, float]] | None = None  # unknown up to format 3

    def with_weights(self, weight: Array | None) -> Self:
        """Errors shrink with the sum of the weights, so they are right only for counts of rows."""
        return self if are_whole(weight) else replace(self, are_counts=False, covariance=None)

    def stored(self) -> dict[str, Any]:
        """In plain types, so that a pickle names none of our private classes."""
        return vars(self) | {
            "levels": tuple(self.levels),
            "link": self.link and stored_link(self.link.distribution or self.link.name),
            "covariance": self.covariance and (*self.covariance[:3], *self.covariance.freedom),
            "fingerprint": tuple(self.fingerprint),
        }

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        covariance = None
        if stored["covariance"]:
            factor, bands, flat, *freedom = stored["covariance"]
            covariance = Covariance(factor, bands, flat, DegreesOfFreedom(*freedom))
        typed: dict[str, Any] = {
            "levels": Levels(*stored["levels"]),
            "link": stored["link"] and as_link(restored_link(stored["link"])),
            "covariance": covariance,
            "fingerprint": Fingerprint(*stored["fingerprint"]),
        }
        return cls(**stored | typed)

    @property
    def point(self) -> Array:
        return np.append(self.coefficients, self.cuts)

    @property
    def n_rows(self) -> float:
        return float(self.levels.counts.sum())

    @property
    def n_free_coefficients(self) -> int:
        """Those that are not redundant. The standard deviations of random intercepts count too."""
        return self.n_parameters - (0 if self.held else len(self.cuts))

    @property
    def columns(self) -> list[str]:
        return column_names(self.names, len(self.coefficients))

    @property
    def reason(self) -> str | None:
        """Why there are no standard errors, if there are none."""
        if self.link is None:
            return (
                f"{self.estimator} minimises a loss that is no likelihood, so it has no standard "
                "errors and its coefficients are not log odds ratios. Use ProportionalOdds for "
                "those."
            )
        if self.alpha:
            return (
                "This fit is penalised (alpha > 0). Its estimates are shrunk towards 0, so "
                "standard errors, intervals and tests would mislead. Refit with alpha=0."
            )
        if not self.are_counts:
            return (
                "The weights are not whole numbers, so they cannot count rows, and this fit has "
                "no standard errors. For a survey's weights, use "
                "fit_formula(..., sampling_weights=)."
            )
        if self.covariance is None:
            cause = " ".join(self.notes)
            return f"This fit is not at a maximum, so it has no standard errors. {cause}"
        return None


def column_names(names: Sequence[str] | None, n_columns: int) -> list[str]:
    return [f"x{j}" for j in range(n_columns)] if names is None else list(names)


@np.errstate(all="ignore")
def correlations(rows: Rows) -> Array:
    """The size of each column's correlation with the level, which no order or unit changes."""
    level = rows.level - np.average(rows.level, weights=rows.weight)
    centred = replace(rows, level=level, centre=dense(rows.part(slice(1)).block().X)[0])
    total, squares, products = centred.sum(
        lambda b: (b.weights() @ b.X, b.weights() @ b.X**2, b.weighted(b.level) @ b.X)
    )
    spread = np.average(level**2, weights=rows.weight) * (rows.total_weight * squares - total**2)
    return np.abs(products) / np.sqrt(spread)


def two_values(rows: Rows, names: list[str]) -> dict[str, tuple[float, float]]:
    """The lower and the higher value of each column that has only two."""
    sample = np.sort(dense(rows.part(slice(_FIRST_ROWS)).block().X), axis=0)
    candidates = np.flatnonzero(np.count_nonzero(np.diff(sample, axis=0), axis=0) < 2)
    if not candidates.size:
        return {}
    low = sample[0, candidates]
    high = sample[-1, candidates]
    has_more = np.zeros(len(candidates), dtype=bool)
    are_indicators = np.all(low == 0) and np.all(high == 1)
    for block in rows.blocks():
        X = block.X if len(candidates) == rows.n_features else block.X[:, candidates]
        X = dense(X)
        # Comparing with single numbers is about three times as fast as comparing by column.
        known = (0, 1) if are_indicators else (low, high)
        if (np.equal(X, known[0]) | np.equal(X, known[1])).all():
            continue  # The usual block has no new value, and this is quicker than finding its ends.
        lowest = np.minimum(low, X.min(0))
        highest = np.maximum(high, X.max(0))
        # The ends so far are values too, and may now lie between the new ends.
        for values in (X, low[None], high[None]):
            has_more |= ((values > lowest) & (values < highest)).any(0)
        low, high = lowest, highest
    found = np.flatnonzero(~has_more & (low < high))
    return {names[candidates[j]]: (float(low[j]), float(high[j])) for j in found}


def offset_moments(rows: Rows) -> tuple[float, ...]:
    """Its spread, and the part that goes with the level. Thresholds absorb any constant."""
    if rows.offset is None:
        return ()
    moments = np.cov(rows.offset, rows.level, ddof=0, aweights=rows.weight)
    return float(np.sqrt(moments[0, 0])), float(moments[0, 1] / np.sqrt(moments[1, 1]))
