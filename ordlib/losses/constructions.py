"""From one margin to one example: which thresholds its loss involves, and how.

Levels count from 0 here. Every loss depends on differences between z and the thresholds alone,
so its Hessian is that of a set of springs, and a few stiffnesses describe all of it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ordlib._common import Array
from ordlib.losses.margins import Margin


class SegmentTerms(NamedTuple):
    """A loss L(z, lower, upper) and its derivatives, one entry per example."""

    value: Array
    dz: Array
    dzz: Array
    d_lower: Array
    d_upper: Array
    spring_lower: Array  # −∂²L/∂z∂lower
    spring_upper: Array  # −∂²L/∂z∂upper
    spring_between: Array  # −∂²L/∂lower∂upper

    def mirrored(self) -> "SegmentTerms":
        """The same loss with the number line reversed."""
        return SegmentTerms(
            self.value, -self.dz, self.dzz, -self.d_upper, -self.d_lower,
            self.spring_upper, self.spring_lower, self.spring_between,
        )  # fmt: skip


class AllTerms(NamedTuple):
    """A loss L(z, θ) and its derivatives. The last two have one row per threshold."""

    value: Array
    dz: Array
    dzz: Array
    d_thresholds: Array
    springs: Array  # −∂²L/∂z∂θ


class Segment(NamedTuple):
    """Where each example's segment lies, seen from its score."""

    a: Array  # lower − z
    b: Array  # upper − z
    gaps: Array  # upper − lower by level, since b − a loses the digits of a narrow gap
    level: Array

    def mirrored(self) -> "Segment":
        """The same segments with the number line reversed."""
        return Segment(-self.b, -self.a, self.gaps, self.level)


Terms = SegmentTerms | AllTerms
Loss = Callable[[Array, Array, Array], Terms]  # of scores, levels and thresholds


def segment(z: Array, level: Array, thresholds: Array) -> Segment:
    """Each example's segment, with θ_0 = −∞ and θ_l = +∞ (2006 §1)."""
    edges = np.concatenate(([-np.inf], thresholds, [np.inf]), dtype=thresholds.dtype)
    lower, upper = edges[:-1], edges[1:]
    gaps = np.subtract(upper, lower, out=np.zeros_like(lower), where=upper != lower)
    return Segment(lower.take(level) - z, upper.take(level) - z, gaps, level)


def immediate_terms(margin: Margin, at: Segment) -> SegmentTerms:
    """Charge the two thresholds that bound the example's level (2006 eq. 3)."""
    lower, upper = margin(-at.a), margin(at.b)
    return SegmentTerms(
        value=lower.value + upper.value,
        dz=lower.slope - upper.slope,
        dzz=lower.curvature + upper.curvature,
        d_lower=-lower.slope,
        d_upper=upper.slope,
        spring_lower=lower.curvature,
        spring_upper=upper.curvature,
        spring_between=np.zeros_like(lower.value),
    )


def all_terms(margin: Margin, z: Array, level: Array, thresholds: Array) -> AllTerms:
    """Charge every threshold (2005 eq. 4), with the derivatives of eq. 6 and 7."""
    s = 2 * (np.arange(len(thresholds))[:, None] >= level).astype(z.dtype) - 1
    h = margin(s * (thresholds[:, None] - z))
    pulls = s * h.slope
    return AllTerms(h.value.sum(0), -pulls.sum(0), h.curvature.sum(0), pulls, h.curvature)
