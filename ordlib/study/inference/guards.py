"""Refuse the fits on which inference would mislead, and the rows that are not the fit's."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ordlib.fitting.covariance import Covariance
from ordlib.fitting.rows import Rows
from ordlib.fitting.stopping import Stopping
from ordlib.inputs.features import counted_rows
from ordlib.inputs.labels import encode, read_labels
from ordlib.losses.links import Link
from ordlib.models.linear import LinearModel
from ordlib.study.fitting.study import Study
from ordlib.study.result import Result


@dataclass(frozen=True, kw_only=True)
class Maximum(Result):
    """A result that is known to be a likelihood's maximum."""

    link: Link
    covariance: Covariance


def maximum(model: Any, *, logit: bool = False, rows: bool = False) -> Maximum:
    """The model's result. `rows` says that the caller will compute with rows of X."""
    if not isinstance(model, LinearModel):
        raise ValueError(
            "This needs an unpenalised linear likelihood: ProportionalOdds, CumulativeLink or the "
            f"result of fit_formula, not a {type(model).__name__}."
        )
    fit = cast(Maximum, model._result())
    if fit.reason:
        raise ValueError(fit.reason)
    if logit and fit.link.name != "logit":
        raise ValueError(
            "Only the logit link has odds ratios and proportional odds, and this is "
            f"{fit.link.name}. Refit with link='logit', or use marginal_effects and parallel_tests."
        )
    if rows and fit.offset_given:
        raise ValueError("This needs each row's offset. Refit with offset(...) in fit_formula.")
    if rows and not fit.flat_is_known:
        raise ValueError(
            "Some coefficients are not identified, and this stored model does not record how. "
            "Refit it, to get answers for whatever is identified."
        )
    return fit


def require_true_likelihood(fit: Result, way_out: str) -> None:
    if fit.robust:
        raise ValueError(
            "This needs a true likelihood, and a fit with robust, clustered or survey errors does "
            f"not claim one. {way_out}"
        )


def training_rows(fit: Maximum, X: Any, y: Any, sample_weight: Any) -> Study:
    """The study that gave the fit. A fit keeps no rows, so its log-likelihood vouches for these."""
    frame, y, sample_weight = fit.observations(fit.table(X), y, sample_weight)
    index, weight = counted_rows(sample_weight, len(frame))
    if fit.sampled and weight is not None:
        weight = weight / weight.mean()
    level = encode(read_labels(y, len(frame)).at(index), fit.classes).level
    every, seen = fit.rows(fit.design(frame)), np.isin(level, fit.fitted_levels).all()
    offset = every.offset if every.offset is None or index is None else every.offset[index]
    rows = Rows(every.X, np.searchsorted(fit.fitted_levels, level), weight, index, offset)
    study = Study(rows, fit.link, fit.predictor, Stopping(), 0, fit.fixed, n_nodes=fit.n_nodes)
    if not (seen and np.isclose(study.loglik(fit.point), fit.checksum or fit.loglik, rtol=1e-6)):
        raise ValueError(
            "These are not the observations that the model was fitted to. Give the same rows, "
            "with X and y in one order, and the same sample_weight."
        )
    study = fit.grouping(study, frame)
    if not np.allclose(study.signatures(), fit.signatures, rtol=1e-9):
        raise ValueError("These rows are not grouped as they were in the fit. Give the same table.")
    return study
