"""Which rows were drawn together, and sums over the clusters and strata that they make."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ordlib._common import Array, Matrix
from ordlib.fitting import dense, weighted_gram


class Survey(NamedTuple):
    """Without ``cluster=`` each row is a cluster, and without ``strata=`` there is one stratum."""

    sums: Matrix  # clusters by rows: what each row's score counts in its cluster's total
    copies: Array  # of each cluster
    stratum: Array  # of each cluster, from 0
    sampled: bool  # whether the rows' weights are sampling weights, and not counts

    @property
    def stratum_sizes(self) -> Array:
        return np.bincount(self.stratum, self.copies)

    @property
    def is_stratified(self) -> bool:
        return bool(self.stratum.any())

    @property
    def by_stratum(self) -> Matrix:
        """Strata by clusters. It adds up the clusters, with their copies."""
        return sparse.csr_array((self.copies, (self.stratum, np.arange(len(self.stratum)))))

    @property
    def variance_sums(self) -> Matrix:
        """Like `sums`, for variances. Counts add copies, but a sampling weight scales a score."""
        return self.sums.power(2) if self.sampled else self.sums

    @property
    def bessel(self) -> Array:
        """For each cluster, G / (G − 1) with G the clusters of its stratum."""
        sizes = self.stratum_sizes
        return (sizes / (sizes - 1))[self.stratum]

    def scatter(self, left: Matrix, right: Matrix, factor: Array) -> Array:
        """The products of two totals of each cluster about their stratum's means, times a factor.

        The factor must be the same throughout a stratum, if there are several. Scores sum to 0 at a
        maximum, so a single stratum needs no centring.
        """
        weight = self.copies * factor
        if left is right:
            products = weighted_gram(left, weight)
        else:
            products = dense((left * weight[:, None]).T @ right)
        if not self.is_stratified:
            return products
        means = self.by_stratum * (factor / self.stratum_sizes[self.stratum])
        return products - dense((means @ left).T @ (self.by_stratum @ right))


def cluster_totals(sums: Matrix, blocks: Iterable[Array], width: int) -> Array:
    """``sums @ values``, for values that come a block of rows at a time."""
    sums = sparse.csc_array(sums)
    start = 0
    totals = np.zeros((sums.shape[0], width))
    for values in blocks:
        here = sums[:, start : start + len(values)]
        met, place = np.unique(here.indices, return_inverse=True)
        among_met = sparse.csc_array((here.data, place, here.indptr), (len(met), len(values)))
        totals[met] += among_met @ values
        start += len(values)
    return totals
