"""The likelihood-ratio test of nested fits."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ordlib._common import listing, warn
from ordlib.exceptions import OrdlibWarning
from ordlib.study.inference.guards import Maximum, maximum, require_true_likelihood

# The roles in which a larger fit's term can do what a smaller fit's term does.
_CONTAINED_IN = {"shared": {"shared", "nominal"}, "offset": {"offset", "shared", "nominal"}}
_SAME = 1e-5  # between two correlations, one of which may come from single precision


class LikelihoodRatio(NamedTuple):
    """The ``statistic``, its ``df`` and its ``p_value``."""

    statistic: float
    df: int
    p_value: float


def likelihood_ratio_test(smaller: Any, larger: Any) -> LikelihoodRatio:
    """Test a fit against one that contains it.

    The two must share their rows, outcome and link. A fit keeps no rows, so this is checked by the
    counts of the levels, the names of the columns, and their correlations with the outcome. An
    added random intercept has its variance on a boundary, so its p-value comes from an even mixture
    of χ² with df and df − 1.
    """
    small, large = sorted(map(maximum, (smaller, larger)), key=lambda fit: fit.n_parameters)
    for fit in (small, large):
        require_true_likelihood(fit, "Use term_tests, which then makes Wald tests.")
    if small.link.name != large.link.name:
        raise ValueError("Fits with different links are not nested. Compare their AIC instead.")
    _check_same_data(small, large)
    added = _added_variances(small, large)
    statistic, df = 2 * (large.loglik - small.loglik), large.n_parameters - small.n_parameters
    if not df or statistic < 1e-9 * small.loglik:
        raise ValueError("The fits are not nested, or are the same. Compare their AIC instead.")
    _check_nested(small, large)
    statistic = max(statistic, 0.0)
    p_value = special.chdtrc(df, statistic)
    if added:
        p_value = (
            p_value + (special.chdtrc(df - 1, statistic) if df > 1 else statistic < 1e-9)
        ) / 2
    return LikelihoodRatio(statistic, df, float(p_value))


def _check_same_data(small: Maximum, large: Maximum) -> None:
    if not (
        np.array_equal(small.classes, large.classes)
        and np.allclose(small.counts, large.counts, rtol=1e-12, atol=0)
    ):
        raise ValueError(
            f"The fits have different rows or levels ({small.counts.sum():g} and "
            f"{large.counts.sum():g} observations). Drop incomplete rows first, then fit both."
        )
    shared = [
        abs(r - large.correlations[n])
        for n, r in small.correlations.items()
        if n in large.correlations
    ]
    renamed = small.outcome and large.outcome and small.outcome != large.outcome
    if any(gap > _SAME for gap in shared) or (renamed and not shared):
        names = f" ({small.outcome!r} and {large.outcome!r})" if renamed else ""
        raise ValueError(
            f"The fits have different outcomes{names}, or different values in columns of one name. "
            "Fit both to the same table and outcome."
        )


def _added_variances(small: Maximum, large: Maximum) -> int:
    if lost := sorted(set(small.random_sd) - set(large.random_sd)):
        raise ValueError(f"The fits are not nested: only the smaller one has (1 | {lost[0]}).")
    theirs = dict(zip(large.random_sd, large.signatures))
    for name, signature in zip(small.random_sd, small.signatures):
        if not np.isclose(signature, theirs[name], rtol=1e-9):
            raise ValueError(f"The fits are not nested: {name!r} groups their rows differently.")
    if (added := len(large.random_sd) - len(small.random_sd)) > 1:
        raise ValueError(
            "With several added variances the statistic has no standard distribution. Add one "
            "random intercept at a time, with n_nodes=1."
        )
    if small.random_sd and small.n_nodes != large.n_nodes:
        raise ValueError(
            f"The fits approximate their likelihoods differently, with n_nodes={small.n_nodes} and "
            f"{large.n_nodes}. Refit both with n_nodes={min(small.n_nodes, large.n_nodes)}."
        )
    return added


def _check_nested(small: Maximum, large: Maximum) -> None:
    if large.fixed is not None and not (
        small.fixed is not None
        and np.array_equal(small.fixed / small.predictor.scale, large.fixed / large.predictor.scale)
    ):
        raise ValueError("The fits are not nested: the larger one holds its thresholds elsewhere.")
    doubtful = ["its offset"] * (small.offset_given != large.offset_given)
    if small.named and large.named:
        known = {name.casefold() for name in large.variables}
        if extra := sorted(name for name in small.variables if name.casefold() not in known):
            raise ValueError(
                f"The fits are not nested: only the smaller one uses {listing(extra)}."
            )
        for term in small.terms:
            roles = _CONTAINED_IN.get(term.role, {term.role})
            factors = [term.factors, {term.name.removeprefix("offset(").removesuffix(")")}]
            if not any(other.role in roles and other.factors in factors for other in large.terms):
                if term.role in ("nominal", "scale") and all(
                    t.role != term.role for t in large.terms
                ):
                    raise ValueError(
                        f"The fits are not nested: only the smaller has {term.role} terms."
                    )
                doubtful.append(term.title)
        names = {term.name for term in small.terms}
        doubtful += [
            f"no {t.name}" for t in large.terms if t.role == "offset" and t.name not in names
        ]
    if doubtful:
        message = (
            f"The test holds only if the larger fit's terms can reproduce {listing(doubtful)}."
        )
        warn(OrdlibWarning(message))
