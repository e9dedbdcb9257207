"""The degrees of freedom behind a covariance, and the distributions that they give a statistic."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy import special

from ordlib._common import Array

# An estimate has no degrees of freedom if more than this share of its variance has none.
MOST_UNKNOWN = 0.1
_NORMAL_DF = 1e9  # With so many, t is the normal distribution to nine digits.


class Reference(NamedTuple):
    """The distribution to which a statistic is referred.

    For a Wald statistic W of q parameters, W / (inflation · q) follows F(q, df). With infinite
    `df`, W / inflation follows χ²(q). A `df` of NaN means that no distribution is known.
    """

    df: Array | float = np.inf
    inflation: Array | float = 1.0

    def critical_value(self, level: float) -> Array:
        """How many standard errors a two-sided interval reaches on each side."""
        if not (isinstance(level, Real) and 0 < float(level) < 1):
            raise ValueError(f"level must lie between 0 and 1, as 0.95 does, not {level!r}.")
        tail = (1 - level) / 2
        quantile = np.where(np.isinf(self.df), special.ndtri(tail), special.stdtrit(self.df, tail))
        return -quantile * np.sqrt(self.inflation)

    def wald_p_value(self, statistic: Array | float, n_tested: float = 1) -> Array:
        """The upper tail of a Wald statistic. For one coefficient, that is z²."""
        scaled = statistic / np.asarray(self.inflation)
        by_chi_squared = special.chdtrc(n_tested, scaled)
        by_f = special.fdtrc(n_tested, self.df, scaled / n_tested)
        return np.where(np.isinf(self.df), by_chi_squared, by_f)

    def ratio_p_value(self, statistic: float, n_tested: float) -> float:
        """In a linear model of n units, a likelihood-ratio statistic is n log(1 + Wald / n)."""
        n_units = self.df * self.inflation
        wald = statistic * special.exprel(statistic / n_units)
        return float(self.wald_p_value(wald, n_tested))

    def critical_ratio(self, level: float) -> float:
        """The likelihood-ratio statistic at which `ratio_p_value` is 1 − level."""
        wald = self.critical_value(level) ** 2
        n_units = self.df * self.inflation
        return float(wald if np.isinf(n_units) else n_units * np.log1p(wald / n_units))


class Errors(NamedTuple):
    """Standard errors, with the parts of their `Reference`."""

    std_error: Array
    df: Array
    inflation: Array

    @property
    def reference(self) -> Reference:
        return Reference(self.df, self.inflation)

    def at(self, places: slice) -> "Errors":
        return Errors(*(part[places] for part in self))


def bartlett(n_rows: float, n_coefficients: int, n_tested: int = 1) -> Reference:
    """The small-sample correction for independent rows: divide by a factor, and compare with χ².

    The factor is borrowed from linear regression, where maximum likelihood makes the variance too
    small by (n − d − 1) / n. It is a little less for a joint test. docs/calibration.md measures
    how well it serves here.
    """
    residual_df = n_rows - n_coefficients - 1
    if residual_df <= 0:
        return Reference(np.nan)
    return Reference(np.inf, n_rows / (residual_df + (n_tested - 1) / 2))


def hotelling(df: float, n_tested: int) -> Reference:
    """For a covariance that is estimated from `df` independent clusters."""
    remaining = df - n_tested + 1
    return Reference(remaining, df / remaining) if remaining > 0 else Reference(np.nan)


class DegreesOfFreedom(NamedTuple):
    """What a test of any quantity needs to know, without the rows.

    Each estimate's error is written as a weighted sum of a few components, called sources. Each
    source has its own degrees of freedom. A quantity's are then an average over its sources.

    Attributes
    ----------
    df, inflation
        The `Reference` of each source. Without `loadings` there is one, and these are numbers.
    loadings
        The weights, with a row for each parameter and a column for each source.
    joint_df
        For a sandwich, Hotelling's degrees of freedom for all the coefficients at once.
    overlaps
        For a sandwich, how far each two sources rest on the same clusters.
    """

    df: Array | float = np.inf
    inflation: Array | float = 1.0
    loadings: Array | None = None
    joint_df: float | None = None
    overlaps: Array | None = None

    def of_parameters(self) -> Reference:
        if self.loadings is None:
            return Reference(self.df, self.inflation)
        return self._of_sum(self.loadings**2)

    def of_gradients(self, gradients: Array, places: Array) -> Reference:
        """For quantities with these slopes in the parameters at these places."""
        if self.loadings is None:
            return Reference(self.df, self.inflation)
        return self._of_sum((gradients @ self.loadings[places]) ** 2)

    def of_hypothesis(self, hypothesis: Array) -> Reference:
        """The average over the directions that a hypothesis about the coefficients spans."""
        if self.loadings is None:
            return Reference(self.df, self.inflation)
        by_source = hypothesis @ self.loadings[: hypothesis.shape[1]]
        directions = np.linalg.qr(by_source.T)[0]
        return self._mixed((directions**2).sum(1))

    @np.errstate(all="ignore")
    def _of_sum(self, variances: Array) -> Reference:
        """Sources can cancel in some clusters, and so leave a sum with fewer df than either has.

        In a trial, the treated arm's mean is the grand mean plus half the treatment's effect.
        Each of those rests on all the clusters, but their sum rests on the treated ones alone.
        """
        df, inflation = self._mixed(variances)
        if self.overlaps is None:
            return Reference(df, inflation)
        shares = np.nan_to_num(variances / variances.sum(-1, keepdims=True))
        return Reference(1 / (1 / df + 2 * ((shares @ self.overlaps) * shares).sum(-1)), inflation)

    @np.errstate(all="ignore")
    def _mixed(self, variances: Array) -> Reference:
        """The harmonic mean of the sources' df, weighted by their variances."""
        known = ~np.isnan(self.df)
        total = variances @ known
        df = total / (variances @ np.where(known, 1 / self.df, 0))
        inflation = variances @ np.where(known, self.inflation, 0) / total
        df = np.where(df < _NORMAL_DF, df, np.inf)
        inflation = np.where(total > 0, inflation, 1)
        is_unknown = variances @ ~known > MOST_UNKNOWN * variances.sum(-1)
        return Reference(np.where(is_unknown, np.nan, df), inflation)
