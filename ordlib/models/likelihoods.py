"""The cumulative-link models, which are likelihoods and so have standard errors."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ordlib._common import Array, Matrix, choose
from ordlib.fitting.linear import Problem
from ordlib.losses.links import LINKS
from ordlib.models.inputs import number
from ordlib.models.linear import LinearModel


class CumulativeLink(LinearModel):
    """The likelihood P(y ≤ j) = F((θ_j − w·x) / σ) (2006 eq. 10 to 12).

    Args:
        link: F, one of "logit", "probit", "cloglog", "loglog" and "cauchit". The cauchit's loss
            is not convex, so its optimum is the local one reached from the logit fit.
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
        link: str = "logit",
        alpha: float = 0.0,
        scale: float = 1.0,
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

        What is not identified gets NaN, and fixed thresholds get 0. A penalised, separated or
        unconverged fit has no standard errors, and raises a ValueError that says why.
        """
        check_is_fitted(self)
        if reason := self._why_no_inference():
            raise ValueError(reason)
        d = len(self.coef_)
        variances = (self._covariance_factor_**2).sum(1)
        variances[d:] += self._covariance_bands_[0]
        errors = np.where(self._identified_, np.sqrt(variances), np.nan)
        return np.concatenate([errors[:d], self._for_all_thresholds(errors[d:], np.nan, np.nan)])

    def _fit(self, X: Matrix, y: Any, sample_weight: Any) -> list[Warning]:
        choose("link", self.link, LINKS)
        alpha, scale = number("alpha", self.alpha, zero=True), number("scale", self.scale)
        data = self._training(X, y, sample_weight, increasing=True)
        # The fit at (σ, λ) is σ times the fit at (1, λσ²).
        fixed = None if data.fixed is None else data.fixed / scale
        k = data.n_thresholds
        fit = self._solve(data, Problem("cumulative", self.link, alpha * scale**2, k, fixed))
        self.coef_ = scale * self.coef_
        self.thresholds_ = scale * self.thresholds_ if data.fixed is None else data.fixed
        penalty = 0.5 * alpha * float(self.coef_ @ self.coef_) if alpha else 0.0
        self.loglik_ = penalty - self.objective_

        d = len(self.coef_)
        self._n_parameters_ = d - len(fit.dependencies) + (k if fixed is None else 0)
        self._identified_ = np.ones(d + k, dtype=bool)
        for column, on, constant in fit.dependencies:
            self._identified_[[column, *on]] = False
            self._identified_[d:] &= not constant
        if fit.covariance is not None:
            factor, bands = fit.covariance
            if fixed is not None:
                factor, bands = np.pad(factor, ((0, k), (0, 0))), np.zeros((2, k))
            self._covariance_factor_, self._covariance_bands_ = scale * factor, scale**2 * bands
        return data.trouble

    def _median_levels(self, z: Array) -> Array:
        return super()._median_levels(z + self.scale * LINKS[self.link].quantile(np.array(0.5)))

    def _probabilities(self, z: Array) -> Array:
        fitted = LINKS[self.link].probabilities(z / self.scale, self._cuts() / self.scale)
        return self._for_all_levels(fitted)

    def _why_no_inference(self) -> str | None:
        if self.alpha:
            return (
                "This fit is penalised (alpha > 0). Its estimates are shrunk towards 0, so "
                "standard errors, intervals and tests would mislead. Refit with alpha=0."
            )
        if not hasattr(self, "_covariance_factor_"):
            cause = " ".join(self._trouble_)
            return f"This fit is not at a maximum, so it has no standard errors. {cause}"
        return None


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
