"""The notes' objective, summed loss + (λ/2)‖w‖², with its gradient and Hessian."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ordlib._common import Array
from ordlib.fitting.hessian import Hessian, MatrixFree
from ordlib.fitting.rows import Block, Rows, dense, weighted_gram, weighted_squares
from ordlib.losses.constructions import AllTerms, Loss, Terms


class Evaluation(NamedTuple):
    value: float
    gradient: Array
    hessian: Hessian | None


@dataclass(frozen=True)
class Objective:
    """A function of one vector: the weights of the rows' features, then any free thresholds."""

    rows: Rows
    loss: Loss
    alpha: float
    n_thresholds: int
    mean_squares: Array
    fixed: Array | None = None  # thresholds that are held
    ordered: bool = False  # whether θ_1 ≤ θ_2 ≤ … must be imposed
    matrix_free: bool = False
    terms_per_row: int = 1
    precision: type = np.float64  # of each row's loss

    @cached_property
    def metric(self) -> Array:
        """The diagonal that the Hessian would have if every loss had curvature 1."""
        free = np.ones(self.n_thresholds if self.fixed is None else 0)
        return self.rows.total_weight * np.concatenate([self.mean_squares, free])

    def split(self, point: Array) -> tuple[Array, Array]:
        d = self.rows.n_features
        return point[:d], point[d:] if self.fixed is None else self.fixed

    def __call__(self, point: Array, *, hessian: bool = False) -> Evaluation:
        w, thresholds = self.split(point)
        d, k, free = len(w), self.n_thresholds, self.fixed is None
        dw = self._penalty_times(w)
        value, d_thresholds = 0.5 * (w @ dw), np.zeros(k)
        ww = self._penalty_matrix() if hessian and not self.matrix_free else None
        border, bands = np.zeros((k * free * hessian, d)), np.zeros((2, k * free))
        curvatures = []
        for block in self.rows.blocks(self.terms_per_row):
            z = (block.X @ w).astype(self.precision, copy=False)
            terms = self.loss(z, block.level, thresholds.astype(self.precision))
            value += block.weighted(terms.value).sum()
            dw += block.weighted(terms.dz) @ block.X
            if free:
                d_thresholds += threshold_gradient(terms, block, k)
            if not hessian:
                continue
            if ww is None:
                curvatures.append(block.weighted(terms.dzz))
            else:
                ww += weighted_gram(block.X, block.weighted(terms.dzz))
            if free:
                block_border, block_bands = _threshold_curvature(terms, block, k)
                border += block_border
                bands += block_bands
        gradient = np.concatenate([dw, d_thresholds]) if free else dw
        if not hessian:
            return Evaluation(value, gradient, None)
        w_block = self._matrix_free(curvatures) if ww is None else ww
        return Evaluation(value, gradient, Hessian(w_block, border, bands))

    def _penalty_times(self, w: Array) -> Array:
        basis = self.rows.basis
        if basis is None or not self.alpha:
            return self.alpha * w
        return self.alpha * (basis @ w) @ basis  # the penalty is on the user's w

    def _penalty_matrix(self) -> Array:
        basis = self.rows.basis
        if basis is None or not self.alpha:
            return self.alpha * np.eye(self.rows.n_features)
        return self.alpha * basis.T @ basis

    def _matrix_free(self, curvatures: list[Array]) -> MatrixFree:
        def times(v: Array) -> Array:
            blocks = zip(self.rows.blocks(self.terms_per_row), curvatures)
            return sum(((c * (b.X @ v)) @ b.X for b, c in blocks), self.alpha * v)

        blocks = zip(self.rows.blocks(self.terms_per_row), curvatures)
        penalty = np.full(self.rows.n_features, self.alpha)
        return MatrixFree(times, sum((weighted_squares(b.X, c) for b, c in blocks), penalty))


def by_threshold(lower: Array, upper: Array, level: Array, k: int) -> Array:
    """Add up what each example gives to its lower and its upper threshold."""
    return np.bincount(level, lower, k + 1)[1:] + np.bincount(level, upper, k + 1)[:-1]


def threshold_gradient(terms: Terms, block: Block, k: int) -> Array:
    if isinstance(terms, AllTerms):
        return block.weighted(terms.d_thresholds).sum(1)
    lower, upper = block.weighted(terms.d_lower), block.weighted(terms.d_upper)
    return by_threshold(lower, upper, block.level, k)


def _threshold_curvature(terms: Terms, block: Block, k: int) -> tuple[Array, Array]:
    """These rows' share of the Hessian's border, and of the bands of its θ block."""
    bands = np.zeros((2, k))
    if isinstance(terms, AllTerms):
        springs = block.weighted(terms.springs)
        bands[0] = springs.sum(1)
        return -(springs @ block.X), bands
    level, n = block.level, len(block.level)
    lower, upper = block.weighted(terms.spring_lower), block.weighted(terms.spring_upper)
    between = np.bincount(level, block.weighted(terms.spring_between), k + 1)
    bands[0] = by_threshold(lower, upper, level, k) + between[1:] + between[:-1]
    bands[1, :-1] = -between[1:-1]
    if k <= 16:  # with so few thresholds a dense product is the faster one
        springs = np.zeros((k + 2, n))
        places = level * n + np.arange(n)
        springs.ravel()[places], springs.ravel()[places + n] = lower, upper
        return -(springs[1:-1] @ block.X), bands
    entries, places = np.column_stack([lower, upper]), np.column_stack([level, level + 1])
    starts = np.arange(0, 2 * n + 1, 2)
    few = sparse.csc_array((entries.ravel(), places.ravel(), starts), (k + 2, n))
    return -dense(few @ block.X)[1:-1], bands
