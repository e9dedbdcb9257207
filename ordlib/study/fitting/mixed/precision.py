"""The curvature H = I + ΛZᵀWZΛ of the intercepts' posterior.

Z marks each row's groups, W holds each row's curvature, and Λ the standard deviations. A row lies
in one group of each factor, so each factor's own block is diagonal. The largest is eliminated for
next to nothing, and only the others are factored densely.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import lapack
from sklearn.utils import gen_batches

from ordlib._common import Array

_DENSE_ENTRIES = 2**22


class Groups:
    """The intercepts of all factors as one vector, the largest factor's first."""

    def __init__(self, codes: list[Array]) -> None:
        self.sizes = [int(code.max()) + 1 for code in codes]
        self.starts = np.cumsum([0, *self.sizes])
        self.places = np.array(codes) + self.starts[:-1, None]  # factors by rows

    def scatter(self, by_row: Array, sd: Array) -> Array:
        """ΛZᵀ times a value for each row."""
        return sd @ [np.bincount(places, by_row, self.starts[-1]) for places in self.places]

    def gather(self, by_group: Array, sd: Array) -> Array:
        """ZΛ times a value for each group."""
        return sd @ by_group[self.places]


class Precision:
    def __init__(self, groups: Groups, sd: Array, curvature: Array) -> None:
        self.groups, self.sd, self.curvature = groups, sd, curvature
        n, first = len(curvature), groups.sizes[0]
        self.diagonal = 1 + sd[0] ** 2 * np.bincount(groups.places[0], curvature, first)
        self.half_log_det = np.log(self.diagonal).sum() / 2
        if len(sd) == 1:
            return
        entries = np.outer(np.sqrt(curvature), sd).ravel()
        root = sparse.csr_array((entries, groups.places.T.ravel(), np.arange(n + 1) * len(sd)))
        largest, others = root[:, :first], root[:, first:]
        border = sparse.csr_array(largest.T @ others)
        self.follow = sparse.diags_array(1 / self.diagonal) @ border
        schur = (others.T @ others).toarray() - (sparse.csr_array(border.T) @ self.follow).toarray()
        schur.flat[:: len(schur) + 1] += 1
        self.factor = linalg.cholesky(schur.T, lower=True, overwrite_a=True, check_finite=False)
        self.half_log_det += np.log(self.factor.diagonal()).sum()

    def solve(self, right: Array) -> Array:
        first, others = np.split(right, [len(self.diagonal)])
        if not others.size:
            return first / self.diagonal
        others = lapack.dpotrs(self.factor, others - first @ self.follow, lower=1)[0]
        return np.concatenate([first / self.diagonal - self.follow @ others, others])

    def covariances(self) -> Array:
        """The entries of H⁻¹ that join one row's groups, by factor, factor and row."""
        n_factors, first = len(self.sd), len(self.diagonal)
        own, others = self.groups.places[0], self.groups.places[1:] - first
        entries = np.zeros((n_factors, n_factors, len(own)))
        if n_factors > 1:
            triangle = lapack.dpotri(self.factor, lower=1)[0]
            inverse = np.ascontiguousarray(triangle + np.tril(triangle, -1).T)
            entries[1:, 1:] = inverse[others[:, None], others]
            for batch in gen_batches(first, max(1, _DENSE_ENTRIES // len(inverse))):
                rows = np.flatnonzero((own >= batch.start) & (own < batch.stop))
                cross = self.follow[batch] @ inverse
                entries[0, 1:][:, rows] = -cross[own[rows] - batch.start, others[:, rows]]
            entries[1:, 0] = entries[0, 1:]
        # The diagonal of H·H⁻¹ = I gives the rest.
        shared = self.sd[0] * np.bincount(own, self.curvature * (self.sd @ entries[0]), first)
        entries[0, 0] = ((1 - shared) / self.diagonal)[own]
        return entries
