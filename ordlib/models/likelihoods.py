"""The cumulative-link models, which are likelihoods and so have standard errors."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordlib._common import Array
from ordlib.fitting.covariance import Covariance
from ordlib.fitting.linear import Problem
from ordlib.fitting.predictor import SharedThresholds
from ordlib.inputs.features import number
from ordlib.losses.custom import as_link
from ordlib.models.edges import cut_names
from ordlib.models.estimates import Estimates, Fingerprint, correlations, offset_moments, two_values
from ordlib.models.linear import LinearModel, estimates_of
from ordlib.models.trouble import not_convex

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
        levels_: The levels, lowest first. The thresholds lie between these.
        classes_: The same labels sorted, as in every scikit-learn classifier.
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
        fit, covariance = self._with_covariance()
        errors, d = covariance.standard_errors(), len(fit.coefficients)
        errors = np.where(np.isnan(covariance.freedom.of_parameters().df), np.nan, errors)
        return np.concatenate([errors[:d], fit.levels.by_threshold(errors[d:])])

    def covariance(self) -> pd.DataFrame:
        """The covariance of the estimates, for at most 10,000 of them.

        Returns:
            A square frame of the summary's coefficients and then the thresholds. Its diagonal holds
            the squares of `standard_errors`.
        """
        fit, covariance = self._with_covariance()
        names = fit.columns + cut_names(fit.levels.classes)
        if len(names) > MAX_COVARIANCE_SIZE:
            raise ValueError(
                f"There are {len(names):,} parameters, and the limit for a covariance matrix is "
                f"{MAX_COVARIANCE_SIZE:,}. Use standard_errors() or ordlib.inference."
            )
        d, known = len(fit.coefficients), ~np.isnan(self.standard_errors())
        cuts = fit.levels.by_threshold(np.arange(d, len(fit.point)), 0, 0)
        places = np.append(range(d), cuts).astype(int)
        matrix = covariance.matrix()[np.ix_(places, places)]
        matrix[~known] = matrix[:, ~known] = np.nan
        return pd.DataFrame(matrix, names, names, copy=False)

    def _with_covariance(self) -> tuple[Estimates, Covariance]:
        fit = estimates_of(self)
        if fit.covariance is None:
            raise ValueError(fit.reason)
        return fit, fit.covariance

    def _fit(self, X: Any, y: Any, sample_weight: Any, offset: Any = None) -> list[Warning]:
        X, link = self._features(X, reset=True), as_link(self.link)
        alpha, scale = number("alpha", self.alpha, zero=True), number("scale", self.scale)
        data, names = self._training(X, y, sample_weight, offset), self._names()
        problem = Problem(link, SharedThresholds(data.n_thresholds, data.fixed, scale), alpha)
        fit = self._solve(data, problem)
        trouble = data.trouble + not_convex(link, self.link)
        columns = dict(zip(names, correlations(data.rows))) if names and fit.covariance else {}
        self.loglik_ = fit.loglik(alpha)
        fingerprint = Fingerprint(self.loglik_, columns, offset=offset_moments(data.rows))
        self._keep(fit, problem, names, offset, trouble, fingerprint)
        kept = self._estimates_.with_weights(data.rows.weight)
        if kept.covariance:
            kept = replace(kept, two_valued=two_values(data.rows, kept.columns))
        self._estimates_ = kept
        return trouble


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
