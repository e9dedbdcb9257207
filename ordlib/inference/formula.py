"""A cumulative-link model whose X is a frame of raw columns."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ordlib._common import Array, Matrix
from ordlib.exceptions import MissingDataWarning
from ordlib.inference import design
from ordlib.models.inputs import feature_matrix
from ordlib.models.likelihoods import CumulativeLink


class FormulaModel(CumulativeLink):
    """What `fit_formula` returns."""

    scale = 1.0

    def __init__(
        self,
        formula: str,
        *,
        link: str = "logit",
        alpha: float = 0.0,
        classes: Any = None,
        thresholds: Any = None,
        rule: str = "median",
        tol: float = 1e-11,
        max_iter: int = 200,
        verbose: bool = False,
    ) -> None:
        self.formula, self.link, self.alpha, self.rule = formula, link, alpha, rule
        self.classes, self.thresholds = classes, thresholds
        self.tol, self.max_iter, self.verbose = tol, max_iter, verbose

    def design_matrix(self, X: Any) -> pd.DataFrame:
        """The numeric columns that the formula makes of X, one for each of ``coef_``."""
        check_is_fitted(self)
        frame = design.select(as_frame(X), list(self.feature_names_in_))
        return design.build(self._spec_, self._categories_, frame).set_axis(frame.index)

    def _features(self, X: Any, *, reset: bool = False) -> Matrix:
        if reset:
            X = as_frame(X)
            _, terms = design.parse(self.formula, X.columns)
            names = design.variables(terms, X.columns)
            self._spec_, self._categories_ = design.learn(terms, design.select(X, names))
            self.feature_names_in_, self.n_features_in_ = np.array(names, dtype=object), len(names)
        return feature_matrix(self.design_matrix(X))

    def _coef_names(self) -> list[str]:
        return list(self._spec_.column_names[int("1" in self._spec_.term_indices) :])

    def _terms(self) -> dict[str, list[int]]:
        terms = self._spec_.term_indices
        shift = int("1" in terms)
        return {str(term): [j - shift for j in terms[term]] for term in terms if term != "1"}


def fit_formula(
    formula: str,
    data: Any,
    *,
    link: str = "logit",
    weights: Any = None,
    classes: Any = None,
    alpha: float = 0.0,
) -> FormulaModel:
    """Fit a `CumulativeLink` to a table, as in ``"rating ~ age + country * gender"``.

    Rows with missing values are dropped, with a warning. The result takes frames of raw columns
    wherever a `CumulativeLink` takes X, and ``design_matrix(X)`` shows what the formula makes of
    them. A formula runs as Python, so use only formulas that you trust.

    Args:
        formula: In formulaic's grammar. The thresholds take the place of the intercept.
        data: A data frame.
        link: As in `CumulativeLink`, and so are `classes` and `alpha`.
        weights: The name of a column of frequency weights, or the weights themselves.
    """
    data = as_frame(data)
    named = [weights] if isinstance(weights, str) else []
    outcome, terms = design.parse(formula, [name for name in data.columns if name not in named])
    predictors = design.variables(terms, data.columns)
    if outcome in predictors:
        raise ValueError(f"The outcome {outcome!r} is also a predictor. Remove it from the right.")
    table = design.select(data, [outcome, *predictors, *named])
    X, y, weights, note = complete_rows(
        table[predictors], table[outcome], table[weights] if named else weights
    )
    model = FormulaModel(formula, link=link, alpha=alpha, classes=classes).fit(X, y, weights)
    model._trouble_ += note
    return model


def as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, Mapping):
        return pd.DataFrame(dict(X) if any(np.ndim(value) for value in X.values()) else [dict(X)])
    raise ValueError(f"A formula needs a data frame with named columns, not {type(X).__name__}.")


def complete_rows(X: pd.DataFrame, y: Any, weights: Any) -> tuple[Any, Any, Any, list[str]]:
    """The rows with nothing missing, and the warning's text if any were dropped."""
    missing = {str(name): X[name].isna().to_numpy() for name in X}
    for role, values in {"y": y, "weights": weights}.items():
        if values is not None:
            if np.shape(values) != (len(X),):
                raise ValueError(f"{role} has shape {np.shape(values)}, for {len(X)} rows.")
            missing[getattr(values, "name", None) or role] = pd.Series(values).isna().to_numpy()
    keep = ~np.any([np.zeros(len(X), dtype=bool), *missing.values()], axis=0)
    counts = ", ".join(f"{name!r}: {rows.sum()}" for name, rows in missing.items() if rows.any())
    if not keep.any():
        raise ValueError(f"No complete row is left to fit. Missing values by column: {counts}.")
    if keep.all():
        return X, y, weights, []
    note = f"Dropped {(~keep).sum()} of {len(X)} rows for missing values ({counts})."
    warnings.warn(note, MissingDataWarning, stacklevel=3)
    return X[keep], _kept(y, keep), _kept(weights, keep), [note]


def _kept(values: Any, keep: Array) -> Any:
    return None if values is None else pd.Series(values)[keep]


def usable_rows(model: Any, X: Any, y: Any, weights: Any) -> tuple[Any, Any, Any]:
    """For a formula fit, the rows that `fit_formula` would keep. Otherwise all of them."""
    if not isinstance(model, FormulaModel):
        return X, y, weights
    X = as_frame(X)
    if isinstance(weights, str):
        weights = design.select(X, [weights])[weights]
    return complete_rows(design.select(X, list(model.feature_names_in_)), y, weights)[:3]
