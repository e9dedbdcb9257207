"""What all the estimators share: safe fitting, level order, prediction rules and the score."""

import inspect
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from ordlib._common import Array, Matrix, choose, listing, warn
from ordlib.exceptions import LevelWarning
from ordlib.fitting.rows import Rows
from ordlib.fitting.stopping import Stopping
from ordlib.inputs import features
from ordlib.inputs.frames import Observations, as_pandas
from ordlib.inputs.labels import encode, read_labels
from ordlib.models.scoring import mean_absolute_error, warn_if_caller_sorts
from ordlib.study.result import for_all_levels, for_all_thresholds

MAX_PROBABILITIES = 500_000_000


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
        return self._fit_safely(X, y, sample_weight)

    def predict_latent(self, X: Any) -> Array:
        """The score z of each row."""
        return self._scores(self._features(X))

    def predict(self, X: Any) -> Array:
        """The label whose segment holds the score, or with ``rule="mode"`` the likeliest one."""
        return self._labels(X)

    @available_if(lambda self: self._has_probabilities())
    def predict_proba(self, X: Any) -> Array:
        """The probability of each level, in the order of ``classes_``."""
        return self._checked_probabilities(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the mean absolute error in ranks."""
        return -mean_absolute_error(self, X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # scikit-learn's test classes have no order
        tags.input_tags.sparse = True
        return tags

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Parameters that are newer than the pickle take their defaults."""
        parameters = inspect.signature(type(self)).parameters
        super().__setstate__({name: each.default for name, each in parameters.items()} | state)
        if "classes_" in state and "_as_fitted_" not in state:
            self._as_fitted_ = self._unfitted_copy()

    @property
    def _settings(self) -> Self:
        """The parameters as they were at the fit, which ``set_params`` cannot reach."""
        return vars(self).get("_as_fitted_", self)

    def _unfitted_copy(self) -> Self:
        copy = object.__new__(type(self))  # `clone` would add a tenth to a small fit
        copy.__dict__ = {k: v for k, v in vars(self).items() if not k.endswith("_")}
        return copy

    def _fit_safely(self, X: Any, y: Any, sample_weight: Any, **given: Any) -> Self:
        self._forget()
        try:
            self._as_fitted_ = self._unfitted_copy()
            trouble = self._fit(X, y, sample_weight, **given)
            self._trouble_ = [str(warning) for warning in trouble]
            for warning in trouble:
                warn(warning)
        except BaseException:
            self._forget()
            raise
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> list[Warning]:
        raise NotImplementedError

    def _scores(self, X: Matrix) -> Array:
        raise NotImplementedError

    def _predict_proba(self, X: Any) -> Array:
        raise NotImplementedError

    def _has_probabilities(self) -> bool:
        return True

    def _rule(self) -> str:
        return getattr(self, "rule", "median")

    def _labels(self, X: Any, **given: Any) -> Array:
        if choose("rule", self._rule(), {"median": False, "mode": True}):
            levels = self._checked_probabilities(X, **given).argmax(1)
            return self.classes_[levels]
        z = self.predict_latent(X, **given)
        warn_if_caller_sorts(self.classes_)
        return self.classes_[self._median_levels(z)]

    def _checked_probabilities(self, X: Any, **given: Any) -> Array:
        check_is_fitted(self)
        n_rows = X.shape[0] if getattr(X, "shape", None) else len(X) if isinstance(X, list) else 1
        if n_rows * len(self.classes_) > MAX_PROBABILITIES:
            raise ValueError(
                f"{n_rows:,} rows by {len(self.classes_):,} levels is past the limit of "
                f"{MAX_PROBABILITIES:,} probabilities. Predict fewer rows at a time."
            )
        warn_if_caller_sorts(self.classes_)
        return self._predict_proba(X, **given)

    def _observations(self, X: Any, y: Any, weights: Any, *, outcome: bool = True) -> Observations:
        """The rows, labels and weights that a function should use, given what it was passed."""
        return Observations(X, y, weights)

    def _median_levels(self, z: Array) -> Array:
        """1 + #{k : θ_k < z}, which is defined even where thresholds cross."""
        return self._fitted_levels_[np.searchsorted(np.sort(self._cuts()), z)]

    def _cuts(self) -> Array:
        """The thresholds between the levels that took part in the fit."""
        return self.thresholds_[self._fitted_levels_[:-1]]

    def _set_thresholds(self, cuts: Array) -> None:
        levels = self._fitted_levels_, len(self.classes_)
        self.thresholds_ = for_all_thresholds(cuts, *levels, -np.inf, np.inf)

    def _for_all_levels(self, columns: Array) -> Array:
        return for_all_levels(columns, self._fitted_levels_, len(self.classes_))

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _features(self, X: Any, *, reset: bool = False) -> Matrix:
        if not reset:
            check_is_fitted(self)
        if isinstance(X := as_pandas(X), pd.Series):
            X = X.to_frame()
        if isinstance(X, pd.DataFrame):  # wrong names are the likelier cause of any other fault
            return features.matrix(validate_data(self, X, reset=reset, skip_check_array=True))
        return validate_data(self, features.matrix(X), reset=reset, skip_check_array=True)

    def _held_thresholds(self, *, increasing: bool) -> Array | None:
        return features.fixed_thresholds(self.thresholds, len(self.classes_), increasing=increasing)

    def _training(
        self, X: Matrix, y: Any, sample_weight: Any, offset: Any = None, *, increasing: bool = True
    ) -> Training:
        """Check the shared options, set `classes_`, and leave out weightless rows and levels."""
        if choose("rule", self._rule(), {"median": False, "mode": not self._has_probabilities()}):
            raise ValueError("rule='mode' needs probabilities, which only loss='logistic' gives.")
        tol, max_iter = features.number("tol", self.tol), features.count("max_iter", self.max_iter)
        stopping = Stopping(tol, max_iter)
        if self.verbose:
            stopping = stopping._replace(report=lambda line: print(line, flush=True))

        labels, offset = read_labels(y, X.shape[0]), features.offsets(offset, X.shape[0])
        index, weight = features.counted_rows(sample_weight, X.shape[0])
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
        offset = offset if offset is None or index is None else offset[index]
        rows = Rows(X, level, weight, index, offset)
        return Training(rows, len(self._fitted_levels_) - 1, fixed, stopping, trouble)
