"""Robust, clustered and survey errors, which are all one sandwich H⁻¹MH⁻¹ (Binder 1983)."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ordlib._common import Array, Matrix
from ordlib.fitting import Covariance, Rows, at_thresholds
from ordlib.losses.links import Link
from ordlib.models.wald import identified_part
from ordlib.study.fitting.curvature import RowCurvatures
from ordlib.study.fitting.leverage import Leverages
from ordlib.study.fitting.satterthwaite import degrees_of_freedom
from ordlib.study.fitting.survey import Survey, cluster_totals
from ordlib.study.fitting.varying import Varying

MAX_LEVELS = 5_000


def sandwich(
    model_based: Covariance, rows: Rows, link: Link, predictor: Varying, point: Array, by: Survey
) -> Covariance:
    """M is the scatter of the clusters' adjusted scores about their stratum's mean."""
    whitened, banded = _scores(model_based.factor, rows, link, predictor, point, by)
    leverages = leverages_of(model_based, rows, link, predictor, point, by)
    k = predictor.n_thresholds
    root = model_based.factor
    factor = by.bessel
    influential = list(leverages.influential)
    if influential:
        n_whitened = root.shape[1]
        root = leverages.root
        scores = np.hstack([whitened[influential], banded[influential] @ root[-k:, n_whitened:]])
        whitened = np.pad(whitened, ((0, 0), (0, root.shape[1] - n_whitened)))
        for cluster, score in zip(influential, scores):
            whitened[cluster] += leverages.adjusted(cluster, score[:, None])[:, 0] - score
        if not by.is_stratified:  # The adjustment takes the place of G / (G − 1).
            factor[influential] = 1

    across = by.scatter(banded, whitened, factor)
    meat = np.block(
        [
            [by.scatter(whitened, whitened, factor), across.T],
            [across, by.scatter(banded, banded, factor)],
        ]
    )
    top, bottom = np.split(_root(meat), [root.shape[1]])
    robust = root @ top
    robust[-k:] += model_based.conditional_times(bottom)
    all_coefficients = identified_part(np.eye(predictor.n_coefficients), model_based)
    freedom = degrees_of_freedom(leverages, all_coefficients)
    return Covariance(robust, np.zeros((2, k)), model_based.flat, freedom)


def leverages_of(
    model_based: Covariance, rows: Rows, link: Link, predictor: Varying, point: Array, by: Survey
) -> Leverages:
    curvatures = RowCurvatures.at(point, rows.block(), link, predictor)
    return Leverages(model_based, curvatures, by, exact=link.convex and not predictor.n_scale)


def _scores(
    factor: Array, rows: Rows, link: Link, predictor: Varying, point: Array, by: Survey
) -> tuple[Array, Matrix]:
    """Each cluster's score s, as Fᵀs and as its part in θ.

    H⁻¹s is F(Fᵀs) plus T⁻¹ times that part. Fᵀs is well conditioned even where the user's
    columns are not.
    """
    d, k = predictor.n_shared, predictor.n_thresholds
    in_thresholds = []

    def whitened() -> Iterator[Array]:
        for block in rows.blocks():
            slopes = predictor.row_slopes(link, point, block)
            own = at_thresholds(slopes.lower, slopes.upper, block.level, k).T[:, 1:-1]
            in_thresholds.append(own)
            in_w = slopes.dz[:, None] * block.X[:, :d] @ factor[:d]
            yield in_w + slopes.others @ factor[d:-k] + own @ factor[-k:]

    totals = cluster_totals(by.sums, whitened(), factor.shape[1])
    return totals, by.sums @ sparse.vstack(in_thresholds, format="csr")


def _root(matrix: Array) -> Array:
    """R with RRᵀ equal to the matrix, which few clusters make singular."""
    size = np.sqrt(np.maximum(matrix.diagonal(), np.finfo(float).tiny))
    triangle, pivots, rank, _ = lapack.dpstrf(matrix / size / size[:, None], lower=1, tol=1e-12)
    return size[:, None] * np.tril(triangle[:, :rank])[np.argsort(pivots)]
