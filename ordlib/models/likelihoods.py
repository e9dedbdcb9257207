"""The cumulative-link models, which are likelihoods and so have standard errors."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordlib._common import Array
from ordlib.fitting.covariance import Covariance
from ordlib.fitting.linear import LinearFit, Problem
from ordlib.fitting.predictor import SharedThresholds
from ordlib.fitting.rows import Rows, dense
from ordlib.inputs.features import number
from ordlib.losses.custom import as_link
from ordlib.models.linear import LinearModel
from ordlib.models.trouble import LOCAL, not_convex
from ordlib.study.result import Result, cut_names

MAX_COVARIANCE_SIZE = 10_000


class CumulativeLink(LinearModel):
    """The likelihood P(y ≤ j) = F((θ_j − w·x) / σ) (2006 eq. 10 to 12).

    Args:
        link: F, one of "logit", "probit", "cloglog", "loglog" and "cauchit", or a continuous SciPy
            distribution on the whole line, such as ``stats.t(4)``. Unless its density is
            log-concave, the optimum is the local one reached from the logit fit. The cauchit's
            is not.
        alpha: The notes' λ: the objective is the summed loss plus ``alpha / 2`` times ‖w‖².
        scale: σ.
        classes: The levels, lowest first. Not needed for numbers or an ordered Categorical.
        thresholds: Values to hold θ at. By default θ is fitted.
        rule: What `predict` returns: the "median" level or the "mode".
        tol: Stop when the Newton decrement is below this share of the objective.
        max_iter: The most Newton steps to take.
        verbose: Whether to print each step.

    Attributes:
        coef_: The weights w.
        thresholds_: The cut points θ, one fewer than the levels.
        classes_: The levels, lowest first.
        objective_: The minimised objective, with its penalty.
        loglik_: The log-likelihood, without the penalty.
        n_iter_: The number of Newton steps on all the rows.
        converged_: Whether the fit is at an optimum.
    """

    def __init__(
        self,
        *,
        link: Any = "logit",
        alpha: float = 0.0,
        scale: Any = 1.0,
        classes: Any = None,
        thresholds: Any = None,
        rule: str = "median",
        tol: float = 1e-11,
        max_iter: int = 200,
        verbose: bool = False,
    ) -> None:
        self.link, self.alpha, self.scale, self.rule = link, alpha, scale, rule
        self.classes, self.thresholds = classes, thresholds
        self.tol, self.max_iter, self.verbose = tol, max_iter, verbose

    def standard_errors(self) -> Array:
        """The coefficients' standard errors, then the thresholds', from the observed information.

        What is not identified gets NaN, and fixed thresholds get 0. A penalised, unconverged or
        completely separated fit has no standard errors, and raises a ValueError that says why.
        """
        fit, covariance = self._result_with_covariance()
        errors, d = covariance.standard_errors(), len(fit.coefficients)
        return np.concatenate([errors[:d], fit.by_threshold(errors[d:])])

    def covariance(self) -> pd.DataFrame:
        """The covariance of the estimates, for at most 10,000 of them.

        Returns:
            A square frame: the summary's coefficients, then the thresholds. Its diagonal holds the
            squares of `standard_errors`.
        """
        fit, covariance = self._result_with_covariance()
        names = fit.coefficient_names() + cut_names(fit.classes)
        if len(names) > MAX_COVARIANCE_SIZE:
            raise ValueError(
                f"There are {len(names):,} parameters, and the limit for a covariance matrix is "
                f"{MAX_COVARIANCE_SIZE:,}. Use standard_errors() or ordlib.inference."
            )
        d, known = len(fit.coefficients), ~np.isnan(self.standard_errors())
        cuts = fit.by_threshold(np.arange(d, len(fit.point)), 0, 0)
        places = np.append(range(d), cuts).astype(int)
        matrix = covariance.matrix()[np.ix_(places, places)]
        matrix[~known] = matrix[:, ~known] = np.nan
        return pd.DataFrame(matrix, names, names, copy=False)

    def _result_with_covariance(self) -> tuple[Result, Covariance]:
        fit = self._result()
        if fit.covariance is None:
            raise ValueError(fit.reason)
        return fit, fit.covariance

    def _fit(self, X: Any, y: Any, sample_weight: Any, offset: Any = None) -> list[Warning]:
        X, link = self._features(X, reset=True), as_link(self.link)
        alpha, scale = number("alpha", self.alpha, zero=True), number("scale", self.scale)
        data = self._training(X, y, sample_weight, offset)
        predictor = SharedThresholds(data.n_thresholds, data.fixed, scale)
        self._keep_likelihood(self._solve(data, Problem(link, predictor, alpha)), data.rows)
        return data.trouble + not_convex(link, self.link)

    def _keep_likelihood(self, fit: LinearFit, rows: Rows) -> None:
        penalty = 0.5 * self.alpha * float(self.coef_ @ self.coef_) if self.alpha else 0.0
        self.loglik_, self._n_parameters_ = penalty - self.objective_, fit.n_parameters
        if fit.covariance is not None:
            self._covariance_factor_, self._covariance_bands_, self._flat_ = fit.covariance
            if hasattr(self, "feature_names_in_"):  # so that two fits can be matched, rows unseen
                self._correlations_ = _correlations(rows)

    def _median_levels(self, z: Array) -> Array:
        median = as_link(self._settings.link).quantile(np.array(0.5))
        return super()._median_levels(z + self._settings.scale * median)

    def _probabilities(self, z: Array) -> Array:
        link, scale = as_link(self._settings.link), self._settings.scale
        return self._for_all_levels(link.probabilities(z, self._cuts(), scale))

    def _result(self) -> Result:
        fit, link = super()._result(), as_link(self._settings.link)
        covariance, reason = None, None
        if fit.alpha:
            reason = (
                "This fit is penalised (alpha > 0). Its estimates are shrunk towards 0, so "
                "standard errors, intervals and tests would mislead. Refit with alpha=0."
            )
        elif not hasattr(self, "_covariance_factor_"):
            cause = " ".join(self._trouble_)
            reason = f"This fit is not at a maximum, so it has no standard errors. {cause}"
        else:
            flat = getattr(self, "_flat_", None)
            if flat is None:  # a pickle of format 1 says only which parameters are not identified
                flat = np.compress(
                    [not self._identified_.all()], 1.0 * ~self._identified_[:, None], 1
                )
            covariance = Covariance(self._covariance_factor_, self._covariance_bands_, flat)
        scale = self._settings.scale
        return replace(
            fit,
            title=f"{type(self).__name__} ({link.name} link)",
            predictor=replace(fit.predictor, scale=1.0 if isinstance(scale, str) else scale),
            notes=list(dict.fromkeys(fit.notes + [LOCAL] * (not link.convex))),
            reason=reason,
            link=link,
            covariance=covariance,
            loglik=self.loglik_,
            n_parameters=self._n_parameters_,
            fixed=None if self._settings.thresholds is None else self._cuts(),
            correlations=dict(zip(fit.columns, getattr(self, "_correlations_", ()))),
            flat_is_known=hasattr(self, "_flat_")
            or bool(covariance and covariance.identified.all()),
        )


@np.errstate(all="ignore")
def _correlations(rows: Rows) -> Array:
    """The size of each column's correlation with the level, which no order or unit changes."""
    level = rows.level - np.average(rows.level, weights=rows.weight)
    centred = replace(rows, level=level, centre=dense(rows.part(slice(1)).block().X)[0])
    total, squares, products = centred.sum(
        lambda b: (b.weights() @ b.X, b.weights() @ b.X**2, b.weighted(b.level) @ b.X)
    )
    spread = np.average(level**2, weights=rows.weight) * (rows.total_weight * squares - total**2)
    return np.abs(products) / np.sqrt(spread)


class ProportionalOdds(CumulativeLink):
    """McCullagh's model, P(y ≤ j) = g(θ_j − w·x) with g the sigmoid (2006 eq. 1 and 2).

    This is `CumulativeLink` with the logit link and σ = 1.
    """

    link, scale = "logit", 1.0

    def __init__(
        self,
        *,
        alpha: float = 0.0,
        classes: Any = None,
        thresholds: Any = None,
        rule: str = "median",
        tol: float = 1e-11,
        max_iter: int = 200,
        verbose: bool = False,
    ) -> None:
        self.alpha, self.rule = alpha, rule
        self.classes, self.thresholds = classes, thresholds
        self.tol, self.max_iter, self.verbose = tol, max_iter, verbose
