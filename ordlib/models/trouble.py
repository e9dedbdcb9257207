"""Put into words what went wrong in a linear fit."""

from collections.abc import Sequence

import numpy as np

from ordlib._common import listing
from ordlib.exceptions import (
    CollinearityWarning,
    ConvergenceWarning,
    LevelWarning,
    OrdlibWarning,
    SeparationWarning,
)
from ordlib.fitting.conditioning import Dependency
from ordlib.fitting.linear import LinearFit
from ordlib.fitting.rows import Rows
from ordlib.fitting.stopping import Stop
from ordlib.losses.edges import Loss
from ordlib.study.result import Result

_RUNAWAY = 2.0  # the range of log σ from which an unidentified σ is heading for 0
LOCAL = (
    "The loss is not convex, so this optimum is local: it is the one reached from the nearest "
    "convex fit, and a better one may exist."
)


def describe(fit: LinearFit, names: Sequence[str], penalty: bool = True) -> list[Warning]:
    """`penalty` says whether one is among the ways out."""
    trouble: list[Warning] = []
    penalise = ", or set alpha > 0" if penalty else ""
    if fit.dependencies:
        causes = "; ".join(_cause(dependency, names) for dependency in fit.dependencies[:10])
        redundant = listing(names[dependency.column] for dependency in fit.dependencies)
        trouble.append(
            CollinearityWarning(
                f"Collinear columns: {causes}. The fit is still optimal, with coefficient 0 for "
                f"the redundant {redundant}, but the parameters involved are not identified and "
                f"have no standard errors. Drop what is redundant{penalise}."
            )
        )
    if fit.separating:
        outcome = "many fits are equally good" if fit.converged else "no finite optimum exists"
        trouble.append(
            SeparationWarning(
                "Complete or quasi-complete separation of the levels by "
                f"{listing(names[j] for j in fit.separating)}: {outcome}, and the size of those "
                f"coefficients is arbitrary. Drop or merge the predictors{penalise}."
            )
        )
    elif not fit.converged:
        advice = "A larger alpha makes it better posed." if penalty else "Try a simpler model."
        cause = "it ended at no strict minimum" if fit.stop.converged else fit.stop.value
        advice = f"Raise max_iter. {advice}" if fit.stop is Stop.MAX_ITER else advice
        trouble.append(
            ConvergenceWarning(
                f"The fit did not converge in {fit.n_iter} iterations: {cause}. {advice}"
            )
        )
    return trouble


@np.errstate(all="ignore")
def describe_study(fit: LinearFit, result: Result, rows: Rows) -> list[Warning]:
    """The same for a formula fit, whose cuts and σ may have troubles of their own."""
    predictor = result.predictor
    if predictor.is_plain:
        return describe(fit, result.columns, penalty=not result.random_sd)
    X, names = rows.block().X, np.array(result.coefficient_names())
    zeta = predictor.split(result.point)[2]
    runaway = np.abs(zeta) * np.ptp(predictor.columns(X)[2], axis=0) > _RUNAWAY
    if fit.covariance is None:
        trouble = describe(fit, result.columns, penalty=False)
        loose = np.append(np.zeros(len(names) - len(zeta), dtype=bool), runaway)
    else:
        trouble = describe(
            fit._replace(converged=not fit.separating), result.columns, penalty=False
        )
        named = [
            *fit.separating,
            *(j for each in fit.dependencies for j in (each.column, *each.on)),
        ]
        loose = ~fit.covariance.identified[: len(names)] & ~np.isin(predictor.column_of, named)
    _, by_cut, of_scale, _ = (
        part[part != ""] for part in predictor.split(np.where(loose, names, ""))
    )
    if of_scale.size:
        cause = "runs to 0 in some rows, against the others" if runaway.any() else "is free"
        message = (
            f"The data do not identify {listing(of_scale)}: σ {cause}. That happens when a group "
            "has too few of the levels, or nominal terms can do the same job. Remove the term "
            "from scale, or merge categories."
        )
    elif by_cut.size:
        message = (
            f"A nominal term separates the levels at a cut, so {listing(by_cut)} has no finite "
            "estimate. Merge the levels at that cut, or move the term to the formula."
        )
    else:
        message = f"The data do not bound {listing(names[loose])}. Drop or merge those predictors."
    trouble += [SeparationWarning(message)] * bool(loose.any())
    if crossing := result.crossing(X)[1]:
        trouble.append(LevelWarning(crossing))
    return trouble


def not_convex(loss: Loss, given: object) -> list[Warning]:
    """Whoever names the cauchit finds this in its summary. Their own loss may surprise them."""
    return [] if loss.convex or isinstance(given, str) else [OrdlibWarning(LOCAL)]


def _cause(dependency: Dependency, names: Sequence[str]) -> str:
    name = repr(names[dependency.column])
    if not dependency.on:
        return f"{name} is constant"
    constant = " and a constant" if dependency.constant else ""
    return f"{name} is a linear combination of {listing(names[j] for j in dependency.on)}{constant}"
