"""The base of the models whose score is w·x."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ordlib._common import Array, Matrix
from ordlib.fitting.linear import LinearFit, Problem, fit_linear
from ordlib.fitting.rows import Rows
from ordlib.models.base import OrdinalModel, Training
from ordlib.models.summary import Summary
from ordlib.models.trouble import describe


class LinearModel(OrdinalModel):
    alpha: float
    coef_: Array

    def summary(self, level: float = 0.95) -> Summary:
        """The estimates with Wald intervals at this confidence level, and any trouble in the fit.

        Only an unpenalised likelihood has standard errors. Other fits show the estimates alone.
        """
        check_is_fitted(self)
        return Summary(self, level)

    def _solve(self, training: Training, problem: Problem) -> LinearFit:
        """Fit, and set the attributes that all linear models have."""
        fit = fit_linear(training.rows, problem, training.stopping)
        self.coef_ = fit.coef
        self.thresholds_ = self._for_all_thresholds(fit.thresholds, -np.inf, np.inf)
        self.objective_ = float(fit.objective)
        self.n_iter_, self.converged_ = fit.n_iter, bool(fit.converged)
        if fit.dependencies or fit.separating or not fit.converged:
            training.trouble.extend(describe(fit, self._coef_names(), self.max_iter))
        return fit

    def _scores(self, X: Matrix) -> Array:
        rows = Rows(X, np.broadcast_to(0, X.shape[0]))
        return np.concatenate([block.X @ self.coef_ for block in rows.blocks()])

    def _predict_proba(self, X: Any) -> Array:
        return self._probabilities(self.predict_latent(X))

    def _probabilities(self, z: Array) -> Array:
        raise NotImplementedError

    def _coef_names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"x{j}" for j in range(len(self.coef_))]

    def _terms(self) -> dict[str, list[int]]:
        """Which coefficients belong to each predictor."""
        return {name: [j] for j, name in enumerate(self._coef_names())}

    def _why_no_inference(self) -> str | None:
        return (
            f"{type(self).__name__} minimises a loss that is no likelihood, so it has no standard "
            "errors and its coefficients are not log odds ratios. Use ProportionalOdds for those."
        )
