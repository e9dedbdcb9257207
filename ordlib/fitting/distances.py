"""Distances between rows, and a length for each column that does not depend on its unit."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import gen_batches

from ordlib._common import Array, Matrix
from ordlib.fitting.rows import dense

_ROUNDING = 8 * np.finfo(float).eps
_LARGE = 100.0  # Past this many lengths, a value's square would swamp small distances.
_DENSE_COLUMNS = 500  # This many columns of a sparse matrix are made dense at a time.


def default_lengths(X: Matrix, weight: Array | None) -> Array:
    """A length for each column, in its own unit, that makes the columns' variances add up to 1.

    Each length is in proportion to the column's variance over its mean absolute deviation. For a
    normal column that is 1.25 standard deviations. For an indicator it is ½, however rare the
    category, where a standard deviation would set the rare rows far apart from all others.
    A constant column gets an infinite length, and so is ignored.
    """
    X = X.astype(float, copy=False)
    share = np.ones(X.shape[0]) if weight is None else weight
    share = share / share.sum()
    lowest = dense(X.min(axis=0)).ravel()
    highest = dense(X.max(axis=0)).ravel()
    varies = highest - lowest > _ROUNDING * np.maximum(-lowest, highest)
    X = X[:, varies]
    extent = (highest - lowest)[varies]

    absolute = _mean_of_deviations(np.abs, X, share, extent)
    variance = _mean_of_deviations(np.square, X, share, extent)
    spread = variance / absolute
    summed_variance = (variance / spread**2).sum()
    lengths = np.full(len(varies), np.inf)
    lengths[varies] = extent * spread * np.sqrt(summed_variance)
    return lengths


def squared_distances(A: Matrix, B: Matrix, lengths: Array | float) -> Array:
    """‖(a − b) / lengths‖² for each row a of A and each row b of B."""
    if not (sparse.issparse(A) or sparse.issparse(B)):
        return cdist(A.astype(float) / lengths, B.astype(float) / lengths, "sqeuclidean")
    shrink = sparse.diags_array(np.ones(A.shape[1]) / lengths)
    A, B = sparse.csr_array(A) @ shrink, sparse.csr_array(B) @ shrink
    is_large = dense(abs(sparse.vstack([A, B])).max(axis=0)).ravel() > _LARGE
    total = np.zeros((A.shape[0], B.shape[0]))
    if not is_large.all():
        # This goes by ‖a‖² − 2a·b + ‖b‖², which keeps the rows sparse.
        total += euclidean_distances(A[:, ~is_large], B[:, ~is_large], squared=True)
    large = np.flatnonzero(is_large)
    for batch in gen_batches(len(large), _DENSE_COLUMNS) if len(large) else []:
        total += cdist(dense(A[:, large[batch]]), dense(B[:, large[batch]]), "sqeuclidean")
    return total


def gaussian_kernel(A: Matrix, B: Matrix, lengths: Array | float) -> Array:
    """exp(−‖(a − b) / lengths‖² / 2), which Chu and Ghahramani (2005) use."""
    return np.exp(-0.5 * squared_distances(A, B, lengths))


def _mean_of_deviations(
    function: Callable[[Array], Array], X: Matrix, share: Array, unit: Array
) -> Array:
    """The weighted mean of function((x − mean) / unit) in each column."""
    mean = share @ X
    if not sparse.issparse(X):
        return share @ function((X - mean) / unit)
    stored = sparse.coo_array(X)
    stored.sum_duplicates()
    column = stored.col
    of_entry = share[stored.row]
    values = function((stored.data - mean[column]) / unit[column])
    # A column with no zeros must get a share of exactly 0 for them, as its mean may be huge.
    has_zeros = np.bincount(column, minlength=len(mean)) < len(share)
    share_of_zeros = has_zeros * (1 - np.bincount(column, of_entry, len(mean)))
    from_zeros = share_of_zeros * function(mean / unit)
    return np.bincount(column, of_entry * values, len(mean)) + from_zeros
