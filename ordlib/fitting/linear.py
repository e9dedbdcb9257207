"""Fit a linear score: choose coordinates, minimise, diagnose, and return to the user's units."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError
from scipy import sparse
from scipy.optimize import isotonic_regression

from ordlib._common import Array
from ordlib.fitting.conditioning import Dependency, roughly_conditioned, well_conditioned
from ordlib.fitting.hinge import minimize_hinge
from ordlib.fitting.newton import Minimum, Stopping, is_nearly_singular
from ordlib.fitting.objective import Objective
from ordlib.fitting.rows import Rows
from ordlib.fitting.sampling import minimize_from_sample
from ordlib.fitting.separation import separating_columns
from ordlib.losses.constructions import Loss, all_terms, immediate_terms, segment
from ordlib.losses.links import LINKS
from ordlib.losses.margins import MARGINS, Margin

MAX_UNPENALISED_COLUMNS = 2_000
MAX_DIRECT_COLUMNS = 5_000
MAX_LEVELS_BY_COLUMNS = 50_000_000
MAX_ALL_THRESHOLD_TERMS = 1_000_000_000

_MARGIN_CONSTRUCTIONS: dict[str, Callable[[Margin], Loss]] = {
    "all": lambda margin: partial(all_terms, margin),
    "immediate": lambda margin: lambda *example: immediate_terms(margin, segment(*example)),
}


class Problem(NamedTuple):
    construction: str  # "cumulative", "all" or "immediate"
    function: str  # the name of its link or margin loss
    alpha: float
    n_thresholds: int
    fixed: Array | None = None
    ordered: bool = False


class LinearFit(NamedTuple):
    coef: Array
    thresholds: Array
    objective: float
    n_iter: int
    converged: bool
    dependencies: list[Dependency]
    separating: list[int]
    covariance: tuple[Array, Array] | None  # as `Hessian.inverse` gives it


@np.errstate(all="ignore")  # trial steps may overflow, and are then rejected by their value
def fit_linear(rows: Rows, problem: Problem, stopping: Stopping) -> LinearFit:
    _check_size(rows, problem)
    objective, dependencies = _objective(rows, problem)
    found = _minimum(objective, problem, stopping)

    separating: list[int] = []
    if not problem.alpha and _suggests_separation(objective, problem, found):
        usable = np.ones(rows.n_features, dtype=bool)
        usable[[dependency.column for dependency in dependencies]] = False
        separating = separating_columns(rows, usable, problem.n_thresholds, problem.fixed is None)
    # The hinges reach zero, so they have minima even on separated data.
    converged = found.converged and not (separating and "hinge" not in problem.function)

    covariance = None
    if problem.construction == "cumulative" and not problem.alpha and converged:
        try:
            factor, bands = found.hessian.inverse()
            covariance = _in_user_units(objective.rows, factor), bands
        except LinAlgError:
            converged = False
    coef, free = np.split(_in_user_units(objective.rows, found.point), [rows.n_features])
    thresholds = free if problem.fixed is None else problem.fixed
    return LinearFit(
        coef, thresholds, found.value, found.n_iter, converged, dependencies, separating, covariance
    )


def _check_size(rows: Rows, problem: Problem) -> None:
    d, levels = rows.n_features, problem.n_thresholds + 1
    if not problem.alpha and d > MAX_UNPENALISED_COLUMNS:
        raise ValueError(
            f"X has {d:,} columns, and the limit without a penalty is "
            f"{MAX_UNPENALISED_COLUMNS:,}. Set alpha > 0."
        )
    if problem.function == "hinge" and d > MAX_DIRECT_COLUMNS:
        raise ValueError(
            f"X has {d:,} columns, and the limit for the plain hinge is {MAX_DIRECT_COLUMNS:,}. "
            "Use loss='smooth_hinge'."
        )
    if d * levels > MAX_LEVELS_BY_COLUMNS:
        raise ValueError(
            f"{levels:,} levels by {d:,} columns is past the limit of {MAX_LEVELS_BY_COLUMNS:,}. "
            "Merge neighbouring levels."
        )
    if problem.construction == "all" and len(rows) * levels > MAX_ALL_THRESHOLD_TERMS:
        raise ValueError(
            f"{levels:,} levels by {len(rows):,} rows is past the all-threshold limit of "
            f"{MAX_ALL_THRESHOLD_TERMS:,}. Merge neighbouring levels, or use ProportionalOdds."
        )


def _objective(rows: Rows, problem: Problem) -> tuple[Objective, list[Dependency]]:
    d, free = rows.n_features, problem.fixed is None
    wide = d > (500 if sparse.issparse(rows.X) or d > len(rows) else MAX_DIRECT_COLUMNS)
    matrix_free = wide and problem.alpha > 0 and problem.function != "hinge"
    condition = roughly_conditioned if matrix_free else well_conditioned
    rows, mean_squares, dependencies = condition(rows, problem.alpha, free)
    loss: Loss
    if problem.construction == "cumulative":
        loss = LINKS[problem.function]
    else:
        loss = _MARGIN_CONSTRUCTIONS[problem.construction](MARGINS[problem.function])
    objective = Objective(
        rows,
        loss,
        problem.alpha,
        problem.n_thresholds,
        mean_squares,
        fixed=problem.fixed,
        ordered=problem.ordered and free,
        matrix_free=matrix_free,
        terms_per_row=problem.n_thresholds if problem.construction == "all" else 1,
    )
    return objective, dependencies


def _minimum(objective: Objective, problem: Problem, stopping: Stopping) -> Minimum:
    if problem.function == "cauchit":  # not convex, so start from the nearest model that is
        logit = replace(objective, loss=LINKS["logit"])
        start = _minimum(logit, problem._replace(function="logit"), stopping).point
    else:
        start = np.zeros(objective.rows.n_features)
        if problem.fixed is None:
            counts = objective.rows.counts(problem.n_thresholds + 1)
            start = np.concatenate([start, _null_thresholds(counts, problem)])
    if problem.function == "hinge":
        construction = _MARGIN_CONSTRUCTIONS[problem.construction]
        return minimize_hinge(objective, construction, start, stopping)
    return minimize_from_sample(objective, start, stopping)


def _null_thresholds(counts: Array, problem: Problem) -> Array:
    """The best thresholds for w = 0, or for the plain hinge nearly the best."""
    if problem.construction == "immediate":
        below = counts[:-1] / (counts[:-1] + counts[1:])
    else:
        below = counts.cumsum()[:-1] / counts.sum()
    if "hinge" in problem.function:
        thresholds = (2 * below - 1) / np.maximum(below, 1 - below)
    else:
        thresholds = LINKS.get(problem.function, LINKS["logit"]).quantile(below)
    return isotonic_regression(thresholds).x if problem.ordered else thresholds


def _suggests_separation(objective: Objective, problem: Problem, found: Minimum) -> bool:
    if not objective.rows.n_features:
        return False
    hessian = found.hessian
    if problem.function == "smooth_hinge":  # separated rows come to rest on the join at 1
        hessian = objective(found.point * 1.001, hessian=True).hessian or hessian
    no_loss = found.value < 1e-3 * objective.rows.total_weight / len(objective.rows)
    return no_loss or not found.converged or is_nearly_singular(objective, hessian)


def _in_user_units(rows: Rows, point: Array) -> Array:
    """Undo the change of coordinates, for a point or for each column of a matrix."""
    w, thresholds = np.split(point, [rows.n_features])
    if rows.basis is not None:
        w = rows.basis @ w
    if rows.centre is not None:
        thresholds = thresholds + rows.centre @ w
    return np.concatenate([w, thresholds])
