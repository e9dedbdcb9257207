"""Intervals and tests from estimates and their covariance."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, special

from ordlib._common import Array
from ordlib.fitting.covariance import Covariance

_SINGULAR = 1e-7  # of standardised singular values, whose squares are the correlations' eigenvalues


def critical_value(level: float) -> float:
    """How many standard errors a two-sided interval reaches on each side."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise ValueError(f"level must lie between 0 and 1, as 0.95 does, not {level!r}.")
    return float(-special.ndtri((1 - level) / 2))


def wald_table(estimate: Array, std_error: Array, index: Any, level: float) -> pd.DataFrame:
    reach = critical_value(level) * std_error
    z = estimate / np.where(std_error > 0, std_error, np.nan)
    columns = {"estimate": estimate, "std_error": std_error, "z": z}
    columns |= {"p_value": 2 * special.ndtr(-np.abs(z))}
    return pd.DataFrame(columns | {"lower": estimate - reach, "upper": estimate + reach}, index)


def wald_test(hypothesis: Array, coefficients: Array, covariance: Covariance) -> tuple[float, int]:
    """The statistic and df for ``hypothesis @ coefficients = 0``, as far as that is identified.

    The statistic is NaN if the covariance is singular there, as it is with too few clusters.
    """
    d = len(coefficients)
    if (flat := hypothesis @ covariance.flat[:d]).any():
        size = np.linalg.norm(covariance.flat[:d], axis=0)
        hypothesis = linalg.null_space((flat / np.where(size, size, 1)).T, _SINGULAR).T @ hypothesis
    if not len(hypothesis):
        return 0.0, 0
    root = hypothesis @ covariance.factor[:d]
    errors = np.maximum(np.linalg.norm(root, axis=1), np.finfo(float).tiny)
    whitened, _, rank, _ = np.linalg.lstsq(
        root / errors[:, None], hypothesis @ coefficients / errors, rcond=_SINGULAR
    )
    return whitened @ whitened if rank == len(root) else np.nan, len(root)
