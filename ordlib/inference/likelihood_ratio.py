"""The likelihood-ratio test of nested fits."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ordlib._common import listing
from ordlib.exceptions import OrdlibWarning
from ordlib.inference.guards import require_maximum_likelihood


class LikelihoodRatio(NamedTuple):
    statistic: float
    df: int
    p_value: float


def likelihood_ratio_test(smaller: Any, larger: Any) -> LikelihoodRatio:
    """Test a fit against one that contains it. Returns ``(statistic, df, p_value)``.

    The two must share their rows, levels and link. A fit keeps no rows, so this is checked by the
    counts of the levels and the names of the columns.
    """
    require_maximum_likelihood(smaller)
    require_maximum_likelihood(larger)
    smaller, larger = sorted((smaller, larger), key=lambda fit: fit._n_parameters_)
    if smaller.link != larger.link:
        raise ValueError("Fits with different links are not nested. Compare their AIC instead.")
    if not (
        np.array_equal(smaller.classes_, larger.classes_)
        and np.allclose(smaller._counts_, larger._counts_, rtol=1e-12, atol=0)
    ):
        raise ValueError(
            f"The fits have different rows or levels ({smaller._counts_.sum():g} and "
            f"{larger._counts_.sum():g} observations). Drop incomplete rows first, then fit both."
        )
    statistic = 2 * (larger.loglik_ - smaller.loglik_)
    df = larger._n_parameters_ - smaller._n_parameters_
    if not df or statistic < 1e-9 * smaller.loglik_:
        raise ValueError("The fits are not nested, or are the same. Compare their AIC instead.")
    _check_nested(smaller, larger)
    statistic = max(statistic, 0.0)
    return LikelihoodRatio(statistic, df, float(special.chdtrc(df, statistic)))


def _check_nested(smaller: Any, larger: Any) -> None:
    if larger.thresholds is not None and not (
        smaller.thresholds is not None
        and np.array_equal(smaller.thresholds_ / smaller.scale, larger.thresholds_ / larger.scale)
    ):
        raise ValueError("The fits are not nested: the larger one holds its thresholds elsewhere.")
    if not (hasattr(smaller, "feature_names_in_") and hasattr(larger, "feature_names_in_")):
        return
    if extra := sorted(set(smaller.feature_names_in_) - set(larger.feature_names_in_)):
        raise ValueError(f"The fits are not nested: only the smaller one uses {listing(extra)}.")
    known = {frozenset(term.split(":")) for term in larger._terms()}
    if extra := [term for term in smaller._terms() if frozenset(term.split(":")) not in known]:
        message = f"The test holds only if the larger fit's terms can reproduce {listing(extra)}."
        warnings.warn(message, OrdlibWarning, stacklevel=3)
