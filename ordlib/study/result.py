"""What a linear fit knows, as one typed value. Summaries, inference and plots read only this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from ordlib._common import Array, listing
from ordlib.fitting.covariance import Covariance
from ordlib.fitting.rows import Rows
from ordlib.inputs.frames import Observations
from ordlib.losses.links import Link
from ordlib.study.fitting.study import Study
from ordlib.study.fitting.varying import Varying
from ordlib.study.formulas.roles import Term

_REACH = 8.5  # standard deviations, beyond which a normal has no mass to speak of


@dataclass(frozen=True)
class Result:
    title: str
    classes: Array
    fitted_levels: Array  # those that had rows
    counts: Array
    columns: list[str]  # of the design
    labels: list[str]  # the same, for a reader
    terms: list[Term]
    variables: list[str]
    named: bool  # whether the user gave those names
    predictor: Varying
    point: Array  # the coefficients, then the thresholds between the fitted levels
    alpha: float
    objective: float
    notes: list[str]
    reason: str | None  # why there are no standard errors
    table: Callable[[Any], pd.DataFrame]  # from X to a frame that has the variables
    design: Callable[[pd.DataFrame], Array]
    observations: Callable[..., Observations]
    offset_given: bool = False  # as an array, and so unknown for any rows

    # A likelihood also has these.
    link: Link | None = None
    covariance: Covariance | None = None
    loglik: float = np.nan
    n_parameters: int = 0
    fixed: Array | None = None
    correlations: Mapping[str, float] = field(default_factory=dict)  # of columns with the level
    flat_is_known: bool = True

    # A formula fit also has these.
    outcome: str | None = None
    categories: Mapping[str, list[Any]] = field(default_factory=dict)
    references: Mapping[str, Any] = field(default_factory=dict)
    nominal_means: Array | None = None
    robust: str = ""  # what kind of sandwich, if any
    sampled: bool = False
    random_sd: Mapping[str, float] = field(default_factory=dict)
    sd_factor: Array | None = None  # their rows of the covariance's factor
    n_nodes: int = 1
    checksum: float | None = None  # the log-likelihood with every random intercept at 0
    signatures: Sequence[float] = ()  # those of its study
    grouping: Callable[[Study, pd.DataFrame], Study] = lambda study, frame: study

    @property
    def coefficients(self) -> Array:
        return self.point[: self.predictor.n_coefficients]

    @property
    def cuts(self) -> list[str]:
        return cut_names(self.classes[self.fitted_levels])

    def coefficient_names(self, short: bool = False) -> list[str]:
        shared, nominal, scale = self.predictor.columns(
            np.array(self.labels if short else self.columns, dtype=object)
        )
        by_cut = [f"{name}[{cut}]" for name in nominal for cut in self.cuts]
        return [*shared, *by_cut, *(f"log_scale:{name}" for name in scale)]

    def rows(self, design: Array, level: Any = 0, weight: Array | None = None) -> Rows:
        X, offsets = np.split(design, [len(self.columns)], axis=1)
        level = np.broadcast_to(level, len(X))
        return Rows(X, level, weight, offset=offsets.sum(1) if offsets.size else None)

    def by_level(self, values: Array) -> Array:
        return for_all_levels(values, self.fitted_levels, len(self.classes))

    def by_threshold(self, values: Array, below: float = np.nan, above: float = np.nan) -> Array:
        return for_all_thresholds(values, self.fitted_levels, len(self.classes), below, above)

    def crossing(self, design: Array) -> tuple[Array, str]:
        """The rows whose thresholds are out of order, and what to say of them."""
        if self.nominal_means is None:
            return np.zeros(len(design), dtype=bool), ""
        u, (_, gamma, _, theta) = (
            self.predictor.columns(design)[1],
            self.predictor.split(self.point),
        )
        crossed = np.diff(theta - u @ gamma) < 0
        rows, cuts = crossed.any(1), np.flatnonzero(crossed.any(0))
        if not cuts.size:
            return rows, ""
        # Blame the term that does most to close each gap, from where the average row has it.
        terms, closing = [term for term in self.terms if term.role == "nominal"], np.diff(gamma)
        away, first = (u - self.nominal_means)[rows], self.predictor.n_shared
        own = [np.array(term.columns, dtype=int) - first for term in terms]
        blame = np.argmax([(away[:, at] @ closing[at])[crossed[rows]] for at in own], axis=0)
        pairs = "; ".join(f"{self.cuts[k]} and {self.cuts[k + 1]}" for k in cuts[:5])
        return rows, (
            f"In {rows.sum():,} of {len(rows):,} rows the nominal term "
            f"{listing(terms[i].name for i in np.unique(blame))} makes the cuts {pairs} cross, so "
            "they have no probabilities. Merge the levels there, move the term to the formula or "
            "to scale=, or keep to rows nearer the middle of the data."
        )

    def over_population(self) -> Self:
        """With the total random standard deviation as one more row of the covariance."""
        if not (self.covariance and self.sd_factor is not None and (total := self.total_sd)):
            return self
        place, (factor, bands, flat) = self.predictor.n_coefficients, self.covariance
        row = np.array(list(self.random_sd.values())) / total @ self.sd_factor
        wider = Covariance(np.insert(factor, place, row, 0), bands, np.insert(flat, place, 0, 0))
        return replace(self, covariance=wider)

    @property
    def total_sd(self) -> float:
        return float(np.linalg.norm(list(self.random_sd.values())))


def cut_names(levels: Sequence[Any] | Array) -> list[str]:
    return [f"{low}|{high}" for low, high in pairwise(levels)]


def for_all_levels(values: Array, fitted: Array, n_levels: int) -> Array:
    """Give the levels that took no part in the fit a column of zeros."""
    if values.shape[-1] == n_levels:
        return values
    result = np.zeros((*values.shape[:-1], n_levels))
    result[..., fitted] = values
    return result


def for_all_thresholds(values: Array, fitted: Array, n: int, below: float, above: float) -> Array:
    """Spread values from the fitted cuts to all: an empty level's two thresholds tie."""
    places = np.searchsorted(fitted, np.arange(n - 1), side="right")
    return np.concatenate([[below], values, [above]])[places]


def normal_nodes(sd: float) -> list[tuple[float, float]]:
    """Points of a standard normal, and their masses, for averaging over a random intercept.

    The trapezoid rule is exact to about 1e-8 if its step is half the narrower of the two noises.
    """
    if not sd:
        return [(0.0, 1.0)]
    nodes = np.linspace(-_REACH, _REACH, int(4 * _REACH * max(sd, 1)) + 1)
    masses = np.exp(-(nodes**2) / 2)
    return list(zip(nodes, masses / masses.sum()))


def observations(model: Any, X: Any, y: Any, weights: Any) -> Observations:
    """The rows, labels and weights to use with any model. A formula fit finds its own."""
    return getattr(model, "_observations", Observations)(X, y, weights)
