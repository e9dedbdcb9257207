"""Put into words what is doubtful in a formula fit."""

import numpy as np

from ordlib._common import Array, listing
from ordlib.exceptions import LevelWarning, OrdlibWarning, SeparationWarning
from ordlib.fitting import LinearFit
from ordlib.models.trouble import describe
from ordlib.study.fitting.mixed.search import RandomFit
from ordlib.study.fitting.mixed.trust import inexact_factors, separating_factors
from ordlib.study.fitting.study import Study
from ordlib.study.layout import Layout

_RUNAWAY = 2.0  # the range of log σ from which an unidentified σ is heading for 0
_VAGUEST = 30  # a row's standard error of log σ: most are below 3, and runaways are past 100


@np.errstate(all="ignore")
def of_fit(fit: LinearFit, random: RandomFit | None, layout: Layout, study: Study) -> list[Warning]:
    """The core's troubles, and those of random intercepts, and of cuts and a σ that vary."""
    predictor = layout.predictor
    if random:
        return describe(fit, layout.columns, penalty=False) + _of_intercepts(fit, random, study)
    if predictor.is_plain:
        return describe(fit, layout.columns)
    X, point = study.rows.block().X, np.append(fit.coef, fit.thresholds)
    places, zeta = predictor.split(np.arange(len(point))), predictor.split(point).zeta
    runaway = np.abs(zeta) * np.ptp(predictor.columns(X).scale, axis=0) > _RUNAWAY
    if fit.covariance is None:
        loose = places.zeta[runaway]
    else:
        redundant = [j for each in fit.dependencies for j in (each.column, *each.on)]
        explained = np.isin(predictor.column_of, fit.separating + redundant)
        loose = np.flatnonzero(~fit.covariance.identified[: len(fit.coef)] & ~explained)
        # Robust errors stay small as σ runs off, since its rows' scores vanish too.
        plain = study._replace(survey=None).fit()[0] if study.survey and runaway.any() else fit
        loose = np.union1d(loose, _vague(plain, places.zeta, predictor.columns(X).scale))
        fit = fit._replace(converged=not fit.separating)
    trouble = describe(fit, layout.columns, penalty=False)
    if loose.size:
        names = np.array(layout.coefficient_names())
        of_scale, by_cut = (names[np.intersect1d(loose, at)] for at in (places.zeta, places.gamma))
        trouble.append(SeparationWarning(_unbounded(names[loose], by_cut, of_scale, runaway.any())))
    if crossing := layout.crossing(point, X)[1]:
        trouble.append(LevelWarning(crossing))
    return trouble


def _vague(fit: LinearFit, zeta: Array, s: Array) -> Array:
    """The terms of a σ that ran off, and whose fit stopped before all curvature had vanished."""
    assert fit.covariance is not None
    factor, s = fit.covariance.factor[zeta], s - s.mean(0)
    # Judged by row, since correlated columns have large errors that cancel.
    vague = s[np.sum(s @ (factor @ factor.T) * s, axis=1) > _VAGUEST**2]
    return zeta[(abs(vague) * np.linalg.norm(factor, axis=1)).argmax(1)] if vague.size else zeta[:0]


def _of_intercepts(fit: LinearFit, random: RandomFit, study: Study) -> list[Warning]:
    if names := separating_factors(fit, random, study):
        message = (
            f"The predictors separate the levels within every group of {listing(names)}, as when "
            "nobody's answer ever falls. The standard deviation and the coefficients can then grow "
            "together without bound, so do not trust their sizes, errors or p-values. Remove the "
            "random intercept and use cluster= instead."
        )
        return [SeparationWarning(message)]
    if names := inexact_factors(fit, random, study):
        advice = "Raise n_nodes" if len(study.groups) == 1 else "Keep one factor and raise n_nodes"
        message = (
            f"The intercepts of {listing(names)} are too spread, for what each group's rows tell, "
            f"to be integrated with n_nodes={study.n_nodes}. The standard deviation and the "
            f"coefficients may be far too large or too small. {advice} until they stop moving, or "
            "use cluster= instead."
        )
        return [OrdlibWarning(message)]
    return []


def _unbounded(names: Array, by_cut: Array, of_scale: Array, runaway: bool) -> str:
    if of_scale.size:
        cause = "runs to 0 in some rows, against the others" if runaway else "is free"
        return (
            f"The data do not identify {listing(of_scale)}: σ {cause}. That happens when a group "
            "has too few of the levels, or nominal terms can do the same job. Remove the term "
            "from scale, or merge categories."
        )
    if by_cut.size:
        return (
            f"A nominal term separates the levels at a cut, so {listing(by_cut)} has no finite "
            "estimate. Merge the levels at that cut, or move the term to the formula."
        )
    return f"The data do not bound {listing(names)}. Drop or merge those predictors."
