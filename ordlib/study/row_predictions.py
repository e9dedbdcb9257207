"""Predictions where rows have thresholds, a σ or an unknown intercept of their own."""

from dataclasses import dataclass

import numpy as np

from ordlib._common import Array, warn
from ordlib.exceptions import LevelWarning
from ordlib.models.predictions import Edges
from ordlib.study.fitting.varying import FARTHEST_LOG_SIGMA
from ordlib.study.result import Result

_REACH = 8.5  # Beyond so many standard deviations, a normal has no mass to speak of.


@dataclass(frozen=True, kw_only=True)
class RowEdges(Edges):
    fit: Result
    design: Array
    spread: Array  # This is the standard deviation of each row's unknown intercepts.

    def medians(self) -> Array:
        return (self._uncrossed().cumsum(1) < 0.5).sum(1)

    def modes(self) -> Array:
        return self._uncrossed().argmax(1)

    def of_all_levels(self) -> Array:
        layout = self.fit.layout
        point = self.fit.estimates.point
        crossed = crossed_rows(self.fit, self.design)
        _, thresholds, sigma = layout.predictor.parts(point, layout.rows(self.design).X, None)
        sigma = sigma.clip(np.exp(-FARTHEST_LOG_SIGMA), np.exp(FARTHEST_LOG_SIGMA))
        shares = self.link.probabilities(self.z, thresholds, sigma)
        new = self.spread > 0
        if new.any():
            shares[new] = sum(
                mass * self.link.probabilities(self.z[new] + t * self.spread[new], thresholds)
                for t, mass in normal_nodes(self.spread.max())
            )
        shares = self.levels.by_level(shares)
        shares[crossed] = np.nan
        return shares

    def _uncrossed(self) -> Array:
        """Return the probabilities, for a label, which cannot be NaN."""
        crossed, message = self.fit.layout.crossing(self.fit.estimates.point, self.design)
        if crossed.any():
            raise ValueError(message)
        return self.probabilities()


def crossed_rows(fit: Result, design: Array) -> Array:
    """Mark the rows whose thresholds cross, and warn of them or of an extreme σ."""
    crossed, message = fit.layout.crossing(fit.estimates.point, design)
    if message:
        warn(LevelWarning(message))
    return crossed


def normal_nodes(sd: float) -> list[tuple[float, float]]:
    """Return points of a standard normal, and their masses, for averaging over a random intercept.

    The trapezoid rule is exact to about 1e-8 if its step is half the narrower of the two noises.
    """
    nodes = np.linspace(-_REACH, _REACH, int(4 * _REACH * max(sd, 1)) + 1)
    masses = np.exp(-(nodes**2) / 2)
    return list(zip(nodes, masses / masses.sum()))
