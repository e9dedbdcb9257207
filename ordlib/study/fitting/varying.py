"""The second predictor, whose thresholds and σ may differ from row to row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ordlib._common import Array
from ordlib.fitting import Block, Wanted
from ordlib.losses.edges import Loss, Segment, SegmentTerms, segment

FARTHEST_LOG_SIGMA = 200  # not far beyond this, the square of σ or of an edge overflows


class RowSlopes(NamedTuple):
    """Each row's loss and its slopes. Those in w are `dz` times x."""

    loss: Array
    dz: Array
    others: Array  # in γ and ζ
    lower: Array  # in the row's own two thresholds
    upper: Array


class Columns(NamedTuple):
    shared: Array  # x
    nominal: Array  # u
    scale: Array  # s


class Parameters(NamedTuple):
    w: Array
    gamma: Array  # nominal columns by cuts
    zeta: Array
    theta: Array


class RowParts(NamedTuple):
    z: Array
    thresholds: Array
    sigma: Array


@dataclass(frozen=True)
class Varying:
    """The edges (θ_k − w·x − γ_k·u − offset) / (σ·exp(ζ·s)).

    The columns of X are x, u and s, in that order. A point holds w, then γ by column and cut, then
    ζ, then θ. With no u and no s these are the notes' edges, so inference needs no other predictor.
    """

    n_thresholds: int
    n_shared: int
    n_nominal: int = 0
    n_scale: int = 0
    scale: float = 1.0
    held: int | None = None  # a parameter that a fit must leave where it starts

    @property
    def is_plain(self) -> bool:
        return not (self.n_nominal or self.n_scale)

    @property
    def n_coefficients(self) -> int:
        return self.n_shared + self.n_nominal * self.n_thresholds + self.n_scale

    @property
    def column_of(self) -> Array:
        """The column of X that each coefficient multiplies."""
        repeats = np.repeat(
            [1, self.n_thresholds, 1], [self.n_shared, self.n_nominal, self.n_scale]
        )
        return np.arange(len(repeats)).repeat(repeats)

    def columns(self, X: Array) -> Columns:
        ends = np.cumsum([self.n_shared, self.n_nominal, self.n_scale])
        return Columns(*np.split(X, ends, axis=-1)[:-1])

    def split(self, point: Array) -> Parameters:
        ends = np.cumsum([self.n_shared, self.n_nominal * self.n_thresholds, self.n_scale])
        w, gamma, zeta, theta = np.split(point, ends)
        return Parameters(w, gamma.reshape(self.n_nominal, self.n_thresholds), zeta, theta)

    @np.errstate(over="ignore")  # `Layout.crossing` names a σ that is out of range
    def parts(self, point: Array, X: Array, offset: Array | None) -> RowParts:
        (x, u, s), (w, gamma, zeta, theta) = self.columns(X), self.split(point)
        z = x @ w if offset is None else x @ w + offset
        sigma = self.scale * np.exp(s @ zeta) if self.n_scale else np.array(self.scale)
        return RowParts(z, theta - u @ gamma if self.n_nominal else theta, sigma)

    @np.errstate(all="ignore")  # σ may have run to 0 or ∞, which the fit reports
    def terms(self, loss: Loss, point: Array, block: Block) -> tuple[Segment, SegmentTerms]:
        """The edges before their division by σ, with 0 for ±∞, and the loss's terms in them."""
        z, thresholds, sigma = self.parts(point, block.X, block.offset)
        at = segment(z, block.level, thresholds)
        terms = loss.terms(at.scaled(sigma))
        assert isinstance(terms, SegmentTerms)
        a = at.a
        b = at.b
        gap = at.by_example(at.gaps)
        terms = terms._replace(value=np.where(gap > 0, terms.value, np.inf)).unscaled(sigma)
        return Segment(*(np.where(np.isinf(part), 0, part) for part in (a, b, gap))), terms

    def row_slopes(self, loss: Loss, point: Array, block: Block) -> RowSlopes:
        at, terms = self.terms(loss, point, block)
        _, u, s = self.columns(block.X)
        # A level that a row cannot have has an infinite loss, and no slope.
        dz, lower, upper = (
            np.where(np.isfinite(part), part, 0)
            for part in (terms.dz, terms.d_lower, terms.d_upper)
        )
        others = np.empty((len(dz), 0))
        if not self.is_plain:
            rows = np.arange(len(dz))
            by_cut = np.zeros((len(dz), self.n_nominal, self.n_thresholds + 2))
            by_cut[rows, :, block.level] = -lower[:, None] * u
            by_cut[rows, :, block.level + 1] = -upper[:, None] * u
            by_spread = -(at.a * lower + at.b * upper)[:, None] * s
            others = np.hstack([by_cut[..., 1:-1].reshape(len(dz), -1), by_spread])
        return RowSlopes(terms.value, dz, others, lower, upper)

    def sums(self, loss: Loss, point: Array, block: Block, wanted: Wanted) -> tuple:
        """A row's loss has four arguments, each linear in the point: z, lower, upper and log σ."""
        (a, b, gap, _), t = self.terms(loss, point, block)
        d_spread = -(a * t.d_lower + b * t.d_upper)  # raising log σ shrinks both edges
        slopes = block.weighted(np.array([t.dz, t.d_lower, t.d_upper, d_spread]))
        # Each spring's length is an edge or the gap, and changes with log σ by minus itself.
        lower = a * t.cross_lower
        upper = b * t.cross_upper
        between = gap * t.cross_between
        curvatures = {
            (0, 0): t.dzz,
            (0, 1): -t.cross_lower,
            (0, 2): -t.cross_upper,
            (1, 1): t.cross_lower + t.cross_between,
            (1, 2): -t.cross_between,
            (2, 2): t.cross_upper + t.cross_between,
            (0, 3): lower + upper - t.dz,
            (1, 3): between - lower - t.d_lower,
            (2, 3): -between - upper - t.d_upper,
            (3, 3): a * lower + b * upper + gap * between - d_spread,
        }
        p = len(point)
        gradient = np.zeros(p)
        hessian = np.zeros((p, p))
        # Rows of one level share their parameters, and the fit has sorted them by level.
        starts = np.flatnonzero(np.diff(block.level, prepend=-1))
        for rows in map(slice, starts, [*starts[1:], None]):
            inputs = self.inputs(block.X[rows], block.level[rows.start])
            for (places, columns), slope in zip(inputs, slopes):
                gradient[places] += slope[rows] @ columns
            for (i, j), curvature in curvatures.items() if wanted.hessian else ():
                (left, A), (right, B) = inputs[i], inputs[j]
                part = A.T @ (B * block.weighted(curvature)[rows, None])
                hessian[left[:, None], right] += part if i != j else part / 2
        hessian += hessian.T.copy()
        if self.held is not None:
            gradient[self.held] = hessian[self.held] = hessian[:, self.held] = 0
            hessian[self.held, self.held] = 1
        sums = block.weighted(t.value).sum(), gradient
        return (*sums, hessian, np.zeros((0, p)), np.zeros((2, 0))) if wanted.hessian else sums

    def inputs(self, X: Array, level: int) -> list[tuple[Array, Array]]:
        """For each of the four arguments, its parameters' places and the columns they multiply."""
        x, u, s = self.columns(X)
        w, gamma, zeta, theta = self.split(np.arange(self.n_coefficients + self.n_thresholds))
        for_cut = np.column_stack([-u, np.ones(len(u))])
        lower, upper = (
            (np.append(gamma[:, cut], theta[cut]), for_cut)
            if 0 <= cut < self.n_thresholds
            else (theta[:0], for_cut[:, :0])
            for cut in (level - 1, level)
        )
        return [(w, x), lower, upper, (zeta, s)]
