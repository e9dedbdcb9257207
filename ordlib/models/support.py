"""Whether there are rows enough for a p-value. The limit comes from `make calibration`."""

import numpy as np

from ordlib.models.estimates import Estimates

_EACH = 5  # units for each coefficient, and for two more


def too_few(n_units: float, n_coefficients: float, df: int) -> bool:
    """A statistic is inflated by about coefficients over units, against a spread of 1 / √df."""
    return bool(n_units < _EACH * (n_coefficients + 2) * np.sqrt(df))


def few_rows(fit: Estimates, df: int = 1) -> str:
    """The doubt about a test of so many degrees of freedom, if there is one."""
    counts = fit.levels.counts
    effective = counts.sum() * (1 - ((counts / counts.sum()) ** 3).sum())  # ties tell less
    n_coefficients = fit.n_parameters - (0 if fit.held else len(fit.cuts))
    if fit.reason or not too_few(effective, n_coefficients, df):
        return ""
    return (
        f"{counts.sum():,.10g} rows are few for {n_coefficients} coefficients, at these shares of "
        "the levels, so p-values may be too small and intervals too short. Fit fewer terms."
    )
