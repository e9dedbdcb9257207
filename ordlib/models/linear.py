"""The base of the models whose score is w·x, plus any offset."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ordlib._common import Array, Matrix, warn
from ordlib.exceptions import CollinearityWarning
from ordlib.fitting.covariance import moves_along
from ordlib.fitting.linear import LinearFit, Problem, fit_linear
from ordlib.fitting.rows import Rows, dense
from ordlib.inputs import features
from ordlib.inputs.frames import as_pandas, select
from ordlib.models.base import OrdinalModel, Training
from ordlib.models.scoring import mean_absolute_error
from ordlib.models.summary import Summary
from ordlib.models.trouble import describe
from ordlib.study.fitting.varying import Varying
from ordlib.study.formulas.roles import Term
from ordlib.study.result import Result


class LinearModel(OrdinalModel):
    alpha: float
    coef_: Array

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit the model.

        Args:
            sample_weight: Frequencies: a weight of 3 equals three copies of the row.
            offset: A known part of each row's score. Predictions then need one too.
        """
        self._fit_safely(X, y, sample_weight, offset=offset)
        self._offset_given_ = offset is not None
        return self

    def predict_latent(self, X: Any, offset: Any = None) -> Array:
        """The score z of each row."""
        X = self._features(X)
        return self._scores(X) + self._offset(offset, X.shape[0])

    def predict(self, X: Any, offset: Any = None) -> Array:
        """The label whose segment holds the score, or with ``rule="mode"`` the likeliest one."""
        return self._labels(X, offset=offset)

    @available_if(lambda self: self._has_probabilities())
    def predict_proba(self, X: Any, offset: Any = None) -> Array:
        """The probability of each level, with a column for each of ``classes_``."""
        return self._checked_probabilities(X, offset=offset)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> float:
        """Minus the mean absolute error in ranks."""
        return -mean_absolute_error(self, X, y, sample_weight, offset=offset)

    def summary(self, level: float = 0.95) -> Summary:
        """The estimates with Wald intervals at this confidence level, and any trouble in the fit.

        Only an unpenalised likelihood has standard errors. Other fits show the estimates alone.
        """
        return Summary(self._result(), level)

    def _solve(self, training: Training, problem: Problem) -> LinearFit:
        fit = fit_linear(training.rows, problem, training.stopping)
        self._keep(fit, len(fit.coef))
        if fit.dependencies or fit.separating or not fit.converged:
            training.trouble.extend(describe(fit, self._column_names()))
        return fit

    def _keep(self, fit: LinearFit, n_weights: int) -> None:
        """Set the attributes that all linear models have."""
        self.coef_ = fit.coef[:n_weights]
        self._set_thresholds(fit.thresholds)
        self.objective_ = float(fit.objective)
        self.n_iter_, self.converged_ = fit.n_iter, bool(fit.converged)
        if fit.dependencies:
            self._aliased_ = np.column_stack([each.direction for each in fit.dependencies])

    def _offset(self, offset: Any, n_rows: int) -> Array | float:
        if offset is None and getattr(self, "_offset_given_", False):
            raise ValueError(
                "This model was fitted with an offset, so it cannot predict without one. Pass "
                "offset=, with zeros for none."
            )
        values = features.offsets(offset, n_rows)
        return 0.0 if values is None else values

    def _scores(self, X: Matrix) -> Array:
        blocks = Rows(X, np.broadcast_to(0, X.shape[0])).blocks()
        z = np.concatenate([block.X[:, : len(self.coef_)] @ self.coef_ for block in blocks])
        if hasattr(self, "_aliased_"):
            self._name_unidentified_rows(X[:, : len(self._aliased_) - 1])
        return z

    def _name_unidentified_rows(self, X: Matrix) -> None:
        blocks = Rows(X, np.broadcast_to(0, X.shape[0])).blocks()
        edges = (np.column_stack([dense(block.X), -block.weights()]) for block in blocks)
        rows = np.flatnonzero(np.hstack([moves_along(part, self._aliased_) for part in edges]))
        if rows.size:
            warn(
                CollinearityWarning(
                    f"The predictions for {len(rows):,} of {X.shape[0]:,} rows, the first at "
                    f"position {rows[0]}, are arbitrary: they lie in an empty cell, or break a "
                    f"relation between columns that held in the fit. {' '.join(self._trouble_)}"
                )
            )

    def _predict_proba(self, X: Any, offset: Any = None) -> Array:
        return self._probabilities(self.predict_latent(X, offset))

    def _probabilities(self, z: Array) -> Array:
        raise NotImplementedError

    def _column_names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"x{j}" for j in range(self.n_features_in_)]

    def _result(self) -> Result:
        check_is_fitted(self)
        names, loss = self._column_names(), getattr(self._settings, "loss", "")

        named = hasattr(self, "feature_names_in_")

        def table(X: Any) -> pd.DataFrame:
            X = X.to_frame() if isinstance(X := as_pandas(X), pd.Series) else X
            if isinstance(X, pd.DataFrame) and named:
                return select(X, names)
            index = X.index if isinstance(X, pd.DataFrame) else None
            return pd.DataFrame(dense(self._features(X)), index, names, copy=False)

        def design(frame: pd.DataFrame) -> Array:
            return dense(features.matrix(frame[names])).astype(float, copy=False)

        def term(j: int, name: str) -> Term:
            return Term(name, "shared", [j], frozenset([name]), [name], lambda t: t[[name]].values)

        return Result(
            title=f"{type(self).__name__} ({getattr(loss, '__name__', loss)})",
            classes=self.classes_,
            fitted_levels=self._fitted_levels_,
            counts=self._counts_,
            columns=names,
            labels=names,
            terms=[term(j, name) for j, name in enumerate(names)],
            variables=names,
            named=named,
            predictor=Varying(len(self._fitted_levels_) - 1, len(names)),
            point=np.append(self.coef_, self._cuts()),
            alpha=self._settings.alpha,
            objective=self.objective_,
            notes=list(self._trouble_),
            reason=(
                f"{type(self).__name__} minimises a loss that is no likelihood, so it has no "
                "standard errors and its coefficients are not log odds ratios. Use "
                "ProportionalOdds for those."
            ),
            table=table,
            design=design,
            observations=self._observations,
            offset_given=getattr(self, "_offset_given_", False),
        )
