"""What all the estimators share: safe fitting, level order, prediction rules and the score."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from ordlib._common import Array, Matrix, choose, listing
from ordlib.exceptions import LevelWarning
from ordlib.fitting.newton import Stopping
from ordlib.fitting.rows import Rows
from ordlib.models import inputs
from ordlib.models.labels import encode, read_labels
from ordlib.models.scoring import neg_mean_absolute_error


class Training(NamedTuple):
    rows: Rows
    n_thresholds: int  # between the levels that take part
    fixed: Array | None
    stopping: Stopping
    trouble: list[Warning]


class OrdinalModel(ClassifierMixin, BaseEstimator):
    """A score, cut by thresholds. Every attribute that `fit` sets ends with an underscore."""

    classes: Any
    thresholds: Any
    tol: float
    max_iter: int
    verbose: bool
    classes_: Array
    thresholds_: Array

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. Weights are frequencies: a weight of 3 equals three copies of the row."""
        self._forget()
        try:
            trouble = self._fit(self._features(X, reset=True), y, sample_weight)
            self._trouble_ = [str(warning) for warning in trouble]
            for warning in trouble:
                warnings.warn(warning, stacklevel=2)
        except BaseException:
            self._forget()
            raise
        return self

    def predict_latent(self, X: Any) -> Array:
        """The score z of each row."""
        return self._scores(self._features(X))

    def predict(self, X: Any) -> Array:
        """The label whose segment holds the score, or with ``rule="mode"`` the likeliest one."""
        if choose("rule", self._rule(), {"median": False, "mode": True}):
            levels = self.predict_proba(X).argmax(1)
        else:
            levels = self._median_levels(self.predict_latent(X))
        return self.classes_[levels]

    @available_if(lambda self: self._has_probabilities())
    def predict_proba(self, X: Any) -> Array:
        """The probability of each level, in the order of ``classes_``."""
        return self._predict_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the mean absolute error in ranks."""
        return neg_mean_absolute_error(self, X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # scikit-learn's test classes have no order
        tags.input_tags.sparse = True
        return tags

    def _fit(self, X: Matrix, y: Any, sample_weight: Any) -> list[Warning]:
        raise NotImplementedError

    def _scores(self, X: Matrix) -> Array:
        raise NotImplementedError

    def _predict_proba(self, X: Any) -> Array:
        raise NotImplementedError

    def _has_probabilities(self) -> bool:
        return True

    def _rule(self) -> str:
        return getattr(self, "rule", "median")

    def _median_levels(self, z: Array) -> Array:
        """1 + #{k : θ_k < z}, which is defined even where thresholds cross."""
        return self._fitted_levels_[np.searchsorted(np.sort(self._cuts()), z)]

    def _cuts(self) -> Array:
        """The thresholds between the levels that took part in the fit."""
        return self.thresholds_[self._fitted_levels_[:-1]]

    def _for_all_levels(self, columns: Array) -> Array:
        """Give the levels that took no part in the fit a column of zeros."""
        if columns.shape[1] == len(self.classes_):
            return columns
        result = np.zeros((len(columns), len(self.classes_)))
        result[:, self._fitted_levels_] = columns
        return result

    def _for_all_thresholds(self, values: Array, below: float, above: float) -> Array:
        """Spread values from the fitted cuts to all: an empty level's two thresholds tie."""
        every = np.arange(len(self.classes_) - 1)
        places = np.searchsorted(self._fitted_levels_, every, side="right")
        return np.concatenate([[below], values, [above]])[places]

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _features(self, X: Any, *, reset: bool = False) -> Matrix:
        if not reset:
            check_is_fitted(self)
        if isinstance(X, pd.Series):
            X = X.to_frame()
        if isinstance(X, pd.DataFrame):  # wrong names are the likelier cause of any other fault
            return inputs.feature_matrix(validate_data(self, X, reset=reset, skip_check_array=True))
        return validate_data(self, inputs.feature_matrix(X), reset=reset, skip_check_array=True)

    def _held_thresholds(self, *, increasing: bool) -> Array | None:
        return inputs.fixed_thresholds(self.thresholds, len(self.classes_), increasing=increasing)

    def _training(self, X: Matrix, y: Any, sample_weight: Any, *, increasing: bool) -> Training:
        """Check the shared options, set `classes_`, and leave out weightless rows and levels."""
        if choose("rule", self._rule(), {"median": False, "mode": not self._has_probabilities()}):
            raise ValueError("rule='mode' needs probabilities, which only loss='logistic' gives.")
        stopping = Stopping(inputs.number("tol", self.tol), inputs.count("max_iter", self.max_iter))
        if self.verbose:
            stopping = stopping._replace(report=lambda line: print(line, flush=True))

        labels = read_labels(y, X.shape[0])
        index, weight = inputs.counted_rows(sample_weight, X.shape[0])
        self.classes_, level, trouble = encode(labels.at(index), self.classes)
        counts = np.bincount(level, weight, len(self.classes_))
        if np.count_nonzero(counts) < 2:
            only = listing(self.classes_[counts > 0])
            raise ValueError(f"y has only one class, {only}. A fit needs rows of two or more.")
        fixed = self._held_thresholds(increasing=increasing)

        self._counts_ = counts
        self._fitted_levels_ = np.flatnonzero(counts) if fixed is None else np.arange(len(counts))
        if len(self._fitted_levels_) < len(counts):
            level = np.searchsorted(self._fitted_levels_, level)
            trouble.append(
                LevelWarning(
                    f"Level {listing(self.classes_[counts == 0])} has no rows, so it is left out "
                    "of the fit. It gets probability 0 and is never predicted."
                )
            )
        rows = Rows(X, level, weight, index)
        return Training(rows, len(self._fitted_levels_) - 1, fixed, stopping, trouble)
