"""The loss of one example, with its first two derivatives.

The margin losses return ``(value, slope, curvature)``. The three constructions take scores ``z``,
labels ``y`` from 1 to l as in the notes, and the l − 1 thresholds. They return ``value``, the
derivatives ``dz`` and ``dzz``, and ``d_thresholds``, which has one last axis of length l − 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ordlib._common import Array, choose
from ordlib.losses.constructions import AllTerms, Terms, all_terms, immediate_terms, segment
from ordlib.losses.links import LINKS
from ordlib.losses.margins import MARGINS, hinge, logistic, smooth_hinge

__all__ = [
    "all_threshold",
    "cumulative",
    "hinge",
    "immediate_threshold",
    "logistic",
    "smooth_hinge",
]


class _ExampleLoss(NamedTuple):
    value: Array
    dz: Array
    dzz: Array
    d_thresholds: Array


def all_threshold(
    z: ArrayLike, y: ArrayLike, thresholds: ArrayLike, *, loss: str = "smooth_hinge"
) -> _ExampleLoss:
    """The all-threshold loss (2005 eq. 4), for "smooth_hinge", "logistic" or "hinge"."""
    examples = _Examples(z, y, thresholds)
    margin = choose("loss", loss, MARGINS)
    return examples.collect(all_terms(margin, examples.z, examples.level, examples.thresholds))


def immediate_threshold(
    z: ArrayLike, y: ArrayLike, thresholds: ArrayLike, *, loss: str = "logistic"
) -> _ExampleLoss:
    """The immediate-threshold loss (2006 eq. 3), for the same three margin losses."""
    examples = _Examples(z, y, thresholds)
    at = segment(examples.z, examples.level, examples.thresholds)
    return examples.collect(immediate_terms(choose("loss", loss, MARGINS), at))


def cumulative(
    z: ArrayLike, y: ArrayLike, thresholds: ArrayLike, *, link: str = "logit", scale: float = 1.0
) -> _ExampleLoss:
    """Minus the log-likelihood (2006 eq. 2 and 10), where `scale` is σ.

    `link` is "logit", "probit", "cloglog", "loglog" or "cauchit".
    """
    examples = _Examples(z, y, thresholds)
    if not 0 < scale < np.inf:
        raise ValueError(f"scale must be positive and finite, not {scale!r}.")
    if np.any(examples.thresholds[1:] < examples.thresholds[:-1]):
        raise ValueError("A likelihood needs thresholds in increasing order.")
    loss = choose("link", link, LINKS)
    unit = examples.collect(loss(examples.z / scale, examples.level, examples.thresholds / scale))
    return _ExampleLoss(unit.value, unit.dz / scale, unit.dzz / scale**2, unit.d_thresholds / scale)


class _Examples:
    """Checks and flattens a reader's arguments, and gives results their shape back."""

    def __init__(self, z: ArrayLike, y: ArrayLike, thresholds: ArrayLike) -> None:
        scores, labels = np.broadcast_arrays(np.asarray(z, dtype=float), np.asarray(y))
        self.thresholds = np.asarray(thresholds, dtype=float).ravel()
        top = len(self.thresholds) + 1
        if top < 2 or np.isnan(self.thresholds).any() or not np.isfinite(scores).all():
            raise ValueError("Give finite scores and at least one threshold, none of them NaN.")
        if not np.isin(labels, np.arange(1, top + 1)).all():
            raise ValueError(f"With {top - 1} thresholds, y must hold whole numbers 1 to {top}.")
        self.shape, self.z = scores.shape, scores.ravel()
        self.level = labels.ravel().astype(np.intp) - 1

    def collect(self, terms: Terms) -> _ExampleLoss:
        if isinstance(terms, AllTerms):
            d_thresholds = terms.d_thresholds.T
        else:
            padded = np.zeros((len(self.z), len(self.thresholds) + 2))
            rows = np.arange(len(self.z))
            padded[rows, self.level], padded[rows, self.level + 1] = terms.d_lower, terms.d_upper
            d_thresholds = padded[:, 1:-1]
        value, dz, dzz = (part.reshape(self.shape)[()] for part in terms[:3])
        return _ExampleLoss(value, dz, dzz, d_thresholds.reshape(*self.shape, len(self.thresholds)))
