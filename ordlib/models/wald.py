"""Intervals and tests from estimates and their covariance."""

import numpy as np
import pandas as pd
from scipy import linalg

from ordlib._common import Array
from ordlib.fitting.covariance import Covariance
from ordlib.fitting.freedom import Reference

NO_FREEDOM = "no rows, clusters or groups are left over to measure its error"
_SINGULAR = 1e-7  # A standardised singular value below this counts as 0.


def wald_table(
    estimate: Array,
    std_error: Array,
    reference: Reference,
    index: pd.Index | list[str],
    level: float,
) -> pd.DataFrame:
    """Each estimate with its error, z, p-value and interval.

    z is the estimate over its error. The p-value and interval refer it to `reference`, so in a
    small study they are larger and wider than the normal distribution would make them.
    """
    std_error = np.where(np.isnan(reference.df), np.nan, std_error)
    reach = np.where(std_error == 0, 0, reference.critical_value(level) * std_error)
    z = estimate / np.where(std_error > 0, std_error, np.nan)
    columns = {
        "estimate": estimate,
        "std_error": std_error,
        "z": z,
        "p_value": reference.wald_p_value(z**2),
        "lower": estimate - reach,
        "upper": estimate + reach,
    }
    return pd.DataFrame(columns, index)


def with_reasons(table: pd.DataFrame, df: Array | float) -> pd.DataFrame:
    """With a column that explains the entries that have no degrees of freedom, if any have none."""
    is_unknown = np.broadcast_to(np.isnan(df), len(table)) & table["estimate"].notna()
    return table.assign(reason=np.where(is_unknown, NO_FREEDOM, "")) if is_unknown.any() else table


def identified_part(hypothesis: Array, covariance: Covariance) -> Array:
    """The combinations of a hypothesis's rows that no flat direction changes."""
    flat = covariance.flat[: hypothesis.shape[1]]
    slopes = hypothesis @ flat
    if not slopes.any():
        return hypothesis
    size = np.linalg.norm(flat, axis=0)
    return linalg.null_space((slopes / np.where(size, size, 1)).T, _SINGULAR).T @ hypothesis


def wald_statistic(hypothesis: Array, coefficients: Array, covariance: Covariance) -> float:
    """For an identified ``hypothesis @ coefficients = 0``.

    It is NaN if the covariance is singular there, as it is with too few clusters.
    """
    if not len(hypothesis):
        return 0.0
    root = hypothesis @ covariance.factor[: len(coefficients)]
    errors = np.maximum(np.linalg.norm(root, axis=1), np.finfo(float).tiny)
    whitened, _, rank, _ = np.linalg.lstsq(
        root / errors[:, None], hypothesis @ coefficients / errors, rcond=_SINGULAR
    )
    return whitened @ whitened if rank == len(root) else np.nan
