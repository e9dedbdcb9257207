"""From one margin to one example: which thresholds its loss involves, and how."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from ordlib._common import Array
from ordlib.losses.edges import AllEdges, AllTerms, Loss, Segment, SegmentTerms
from ordlib.losses.margins import MARGINS, Margin, MarginFunction, rounded_hinge


def immediate_terms(margin: MarginFunction, at: Segment) -> SegmentTerms:
    """Charge the two thresholds that bound the example's level (2006 eq. 3)."""
    lower = margin(-at.a)
    upper = margin(at.b)
    return SegmentTerms(
        value=lower.value + upper.value,
        dz=lower.slope - upper.slope,
        dzz=lower.curvature + upper.curvature,
        d_lower=-lower.slope,
        d_upper=upper.slope,
        cross_lower=lower.curvature,
        cross_upper=upper.curvature,
        cross_between=np.zeros_like(lower.value),
    )


def all_terms(margin: MarginFunction, at: AllEdges) -> AllTerms:
    """Charge every threshold (2005 eq. 4), with the derivatives of eq. 6 and 7."""
    is_above_label = np.arange(len(at.edges))[:, None] >= at.level
    s = 2 * is_above_label.astype(at.edges.dtype) - 1
    h = margin(s * at.edges)
    d_thresholds = s * h.slope
    return AllTerms(
        value=h.value.sum(0),
        dz=-d_thresholds.sum(0),
        dzz=h.curvature.sum(0),
        d_thresholds=d_thresholds,
        cross=h.curvature,
    )


@dataclass
class Construction(Loss):
    """A loss that has the traits of its margin loss."""

    margin: Margin

    def __post_init__(self) -> None:
        self.convex = self.margin.convex
        self.reaches_zero = self.margin.reaches_zero
        self.has_corner = self.margin.has_corner
        self.is_smooth_hinge = self.margin.is_smooth_hinge

    def convex_relative(self) -> Self:
        return replace(self, margin=MARGINS["logistic"])

    def rounded(self, radius: float) -> Self:
        # The hinge is the only loss with a corner that is accepted.
        function: Any = partial(rounded_hinge, radius=radius)
        return replace(self, margin=self.margin._replace(function=function, has_corner=False))


class AllThresholdLoss(Construction):
    every_threshold = True

    def terms(self, at: AllEdges) -> AllTerms:
        return all_terms(self.margin.function, at)

    def null_thresholds(self, counts: Array) -> Array:
        return self.margin.best_threshold(counts.cumsum()[:-1] / counts.sum())


class ImmediateLoss(Construction):
    def terms(self, at: Segment) -> SegmentTerms:
        return immediate_terms(self.margin.function, at)

    def null_thresholds(self, counts: Array) -> Array:
        return self.margin.best_threshold(counts[:-1] / (counts[:-1] + counts[1:]))
