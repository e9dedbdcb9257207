"""Robust, clustered and survey errors, which are all one sandwich H⁻¹MH⁻¹ (Binder 1983)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ordlib._common import Array, Matrix
from ordlib.fitting import Covariance, Rows, at_thresholds, weighted_gram
from ordlib.losses.links import Link
from ordlib.study.fitting.varying import Varying

MAX_LEVELS = 5_000


class Survey(NamedTuple):
    """Which rows were drawn together, and from where."""

    sums: Matrix  # clusters by rows: what each row's score counts in its cluster's total
    copies: Array  # of each cluster
    stratum: Array  # of each cluster, from 0


def sandwich(
    model_based: Covariance, rows: Rows, link: Link, predictor: Varying, point: Array, by: Survey
) -> Covariance:
    """M is the scatter of the clusters' scores about their stratum's mean, times G/(G − 1)."""
    factor, d, k = model_based.factor, predictor.n_shared, predictor.n_thresholds
    # H⁻¹s is F(Fᵀs) plus the chain times the score in θ. M is formed for those two parts, since
    # Fᵀs is well conditioned even where the user's columns are not.
    sums, start = sparse.csc_array(by.sums), 0
    whitened, in_thresholds = np.zeros((len(by.copies), factor.shape[1])), []
    for block in rows.blocks():
        slopes = predictor.row_slopes(link, point, block)
        own = at_thresholds(slopes.lower, slopes.upper, block.level, k).T[:, 1:-1]
        in_w = slopes.dz[:, None] * block.X[:, :d] @ factor[:d]
        here, start = sums[:, start : start + len(in_w)], start + len(in_w)
        met = np.flatnonzero(np.bincount(here.indices))  # the clusters of this block's rows
        whitened[met] += here[met] @ (in_w + slopes.others @ factor[d:-k] + own @ factor[-k:])
        in_thresholds.append(own)
    banded = by.sums @ sparse.vstack(in_thresholds, format="csr")

    size = np.bincount(by.stratum, by.copies)
    weight = by.copies * (size / (size - 1))[by.stratum]
    clusters = np.arange(len(by.stratum))
    by_stratum = sparse.csr_array(
        (by.copies / np.sqrt(size - 1)[by.stratum], (by.stratum, clusters))
    )
    dense_totals, banded_totals = by_stratum @ whitened, by_stratum @ banded
    across = (banded * weight[:, None]).T @ whitened - banded_totals.T @ dense_totals
    meat = np.block(
        [
            [weighted_gram(whitened, weight) - weighted_gram(dense_totals, None), across.T],
            [across, weighted_gram(banded, weight) - weighted_gram(banded_totals, None)],
        ]
    )
    top, bottom = np.split(_root(meat), [factor.shape[1]])
    robust = factor @ top
    robust[-k:] += model_based.chain_times(bottom)
    return Covariance(robust, np.zeros((2, k)), model_based.flat)


def _root(matrix: Array) -> Array:
    """R with RRᵀ equal to the matrix, which few clusters make singular."""
    size = np.sqrt(np.maximum(matrix.diagonal(), np.finfo(float).tiny))
    triangle, pivots, rank, _ = lapack.dpstrf(matrix / size / size[:, None], lower=1, tol=1e-12)
    return size[:, None] * np.tril(triangle[:, :rank])[np.argsort(pivots)]
