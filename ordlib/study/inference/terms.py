"""Tests of one term at a time: is it needed, and is it the same at every cut?"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordlib._common import Array, listing
from ordlib.models.wald import wald_test
from ordlib.study import support
from ordlib.study.fitting.study import Study
from ordlib.study.formulas.recoding import recodings
from ordlib.study.formulas.roles import Term
from ordlib.study.inference.guards import maximum, training_rows
from ordlib.study.inference.tables import WITHIN, scoped
from ordlib.study.layout import FormulaLayout
from ordlib.study.result import Result

_PARTLY = "this tests only the part of it that the data identify"
_TOO_FEW = "there are too few clusters for a Wald test of so many coefficients"
_MOST_THIN_CUTS = 50  # past this a doubtful test is not worth its seconds, and seldom exists


class _Test(NamedTuple):
    statistic: float = np.nan
    df: float = np.nan
    reason: str = ""


def term_tests(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> pd.DataFrame:
    """Test each term, given the terms that do not contain it. Give the rows of the fit.

    These are likelihood-ratio tests, or Wald tests for a fit with robust errors.

    Returns:
        The statistic, df and p_value, by term. A term that cannot be tested gets NaN. If any
        is untested, only partly tested or in doubt, a column ``reason`` says why.
    """
    fit = maximum(model, rows=True, tests=True)
    study, refits = training_rows(fit, X, y, sample_weight), {}

    def cost(terms: list[Term]) -> tuple[float, int]:
        """The statistic and df for dropping these terms from the whole model."""
        columns = tuple(sorted(column for term in terms for column in term.columns))
        if not columns:
            return 0.0, 0
        if fit.survey:
            dropped = np.eye(len(fit.coefficients))[np.isin(fit.predictor.column_of, columns)]
            return wald_test(dropped, fit.coefficients, fit.covariance)
        if columns not in refits:
            refits[columns] = study.without(columns).fit()[0]
        smaller = refits[columns]
        statistic = (
            2 * (smaller.objective + fit.estimates.loglik) if smaller.stop.converged else np.nan
        )
        return statistic, fit.estimates.n_parameters - smaller.n_parameters

    layout, tests = fit.layout, {}
    recoded = recodings(layout.roles, layout.table(X)) if isinstance(layout, FormulaLayout) else ()

    def contains(other: Term, term: Term) -> bool:
        found = (any(f == g or (f, g) in recoded for g in other.factors) for f in term.factors)
        return len(other.factors) > len(term.factors) and all(found)

    for term in (term for term in fit.layout.terms if term.role != "offset"):
        alike = [t for t in fit.layout.terms if (t.role == "scale") == (term.role == "scale")]
        containing = [other for other in alike if contains(other, term)]
        statistic, df = np.subtract(cost([term, *containing]), cost(containing))
        if df <= 0:
            tests[term.title] = _Test(reason="the data do not identify it apart from the others")
        elif np.isnan(statistic):
            tests[term.title] = _Test(reason=_TOO_FEW if fit.survey else "a refit did not converge")
        else:
            partly = df < np.isin(fit.predictor.column_of, term.columns).sum()
            doubt = support.of_test(fit, int(df), term.columns)
            tests[term.title] = _Test(statistic, df, _PARTLY if partly else doubt)
    return scoped(_table(tests), fit, WITHIN)


def parallel_tests(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> pd.DataFrame:
    """Give each term in turn a coefficient at every cut, and test whether it needs them.

    The tests are of the kind that `term_tests` makes, on the rows of the fit.

    Returns:
        A table like that of `term_tests`.
    """
    fit = maximum(model, rows=True, tests=True)
    if fit.random_sd or fit.estimates.held or fit.predictor.n_thresholds < 2:
        raise ValueError(
            "This test needs three levels and free thresholds, and cannot have random intercepts. "
            "For repeated answers, refit with cluster= and test that."
        )
    study = training_rows(fit, X, y, sample_weight)
    terms = [term for term in fit.layout.terms if term.role == "shared"]
    kurtosis = support.kurtoses(study.rows, bool(fit.layout.sources.sampling_weights))
    return _table({term.name: _parallel_test(fit, study, term, kurtosis) for term in terms})


def _parallel_test(fit: Result, study: Study, term: Term, kurtosis: Array) -> _Test:
    (shared, nominal, scale), k = (
        fit.predictor.columns(np.arange(len(fit.layout.columns))),
        len(fit.levels.cuts),
    )
    columns = [column for column in term.columns if fit.covariance.identified[column]]
    if not columns:
        return _Test(reason="the data do not identify it")
    thin, df = support.of_cuts(fit, kurtosis[columns]), len(columns) * (k - 1)
    if thin and k > _MOST_THIN_CUTS:
        return _Test(reason="its many levels have too few rows each: merge them")
    doubt = thin or support.of_test(fit, df)
    shared, reason = np.setdiff1d(shared, columns), doubt if columns == term.columns else _PARTLY
    freed = study.rearranged(shared, np.append(columns, nominal), scale)
    try:
        larger = freed.fit()[0]
    except ValueError as limit:
        return _Test(reason=str(limit))
    if larger.covariance is None:
        return _Test(reason="the fit with a coefficient at each cut did not converge")
    own = len(shared) + np.arange(len(columns) * k).reshape(-1, k)
    if (loose := ~larger.covariance.identified[own]).any():
        cuts = listing(np.array(fit.levels.cuts)[loose.any(0)])
        return _Test(reason=f"it is separated or collinear at {cuts}: merge levels or categories")
    if not fit.survey:
        return _Test(2 * (-larger.objective - fit.estimates.loglik), df, reason)
    steps = np.diff(np.eye(len(larger.coef))[own], axis=1).reshape(-1, len(larger.coef))
    statistic, df = wald_test(steps, larger.coef, larger.covariance)
    return _Test(reason=_TOO_FEW) if np.isnan(statistic) else _Test(statistic, df, reason)


def _table(tests: dict[str, _Test]) -> pd.DataFrame:
    table = pd.DataFrame(list(tests.values()), list(tests), _Test._fields)
    table = table.astype({"statistic": float, "df": float if table["df"].hasnans else int})
    table["statistic"] = table["statistic"].clip(lower=0)
    table.insert(2, "p_value", special.chdtrc(table["df"], table["statistic"]))
    return table if table["reason"].any() else table.drop(columns="reason")
