"""The models that charge a margin loss at thresholds."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from ordlib._common import Array, Matrix, choose, listing
from ordlib.exceptions import LevelWarning
from ordlib.fitting.linear import Problem
from ordlib.losses.links import LINKS
from ordlib.losses.margins import MARGINS
from ordlib.models.inputs import number
from ordlib.models.linear import LinearModel


class AllThreshold(LinearModel):
    """Charge every threshold that the score fails to clear (2005 eq. 4).

    Args:
        loss: "smooth_hinge", "logistic" or "hinge". Only "logistic" has `predict_proba`, by the
            proportional-odds formula.

    The other options and the fitted attributes are those of `CumulativeLink`, but for ``loglik_``.
    """

    def __init__(
        self,
        *,
        loss: str = "smooth_hinge",
        alpha: float = 1.0,
        classes: Any = None,
        thresholds: Any = None,
        rule: str = "median",
        tol: float = 1e-11,
        max_iter: int = 200,
        verbose: bool = False,
    ) -> None:
        self.loss, self.alpha, self.rule = loss, alpha, rule
        self.classes, self.thresholds = classes, thresholds
        self.tol, self.max_iter, self.verbose = tol, max_iter, verbose

    def _fit(self, X: Matrix, y: Any, sample_weight: Any) -> list[Warning]:
        choose("loss", self.loss, MARGINS)
        alpha = number("alpha", self.alpha, zero=True)
        data = self._training(X, y, sample_weight, increasing=True)
        self._solve(data, Problem("all", self.loss, alpha, data.n_thresholds, data.fixed))
        return data.trouble

    def _has_probabilities(self) -> bool:
        return self.loss == "logistic"

    def _probabilities(self, z: Array) -> Array:
        cuts = np.maximum.accumulate(self._cuts())  # only an unfinished fit can be out of order
        return self._for_all_levels(LINKS["logit"].probabilities(z, cuts))


class ImmediateThreshold(LinearModel):
    """Charge only the two thresholds that bound the example's level (2006 eq. 3).

    Args:
        loss: "logistic", "smooth_hinge" or "hinge".
        ordered: Whether to impose θ_1 ≤ θ_2 ≤ …. Without that the thresholds may cross, and the
            hinge gives Shashua and Levin's fixed margin (2006 footnote 1).

    The other options and the fitted attributes are those of `CumulativeLink`, but for ``rule`` and
    ``loglik_``. This loss gives no probabilities.
    """

    def __init__(
        self,
        *,
        loss: str = "logistic",
        alpha: float = 1.0,
        ordered: bool = True,
        classes: Any = None,
        thresholds: Any = None,
        tol: float = 1e-11,
        max_iter: int = 200,
        verbose: bool = False,
    ) -> None:
        self.loss, self.alpha, self.ordered = loss, alpha, ordered
        self.classes, self.thresholds = classes, thresholds
        self.tol, self.max_iter, self.verbose = tol, max_iter, verbose

    def _fit(self, X: Matrix, y: Any, sample_weight: Any) -> list[Warning]:
        choose("loss", self.loss, MARGINS)
        alpha, ordered = number("alpha", self.alpha, zero=True), bool(self.ordered)
        data = self._training(X, y, sample_weight, increasing=ordered)
        self._solve(
            data, Problem("immediate", self.loss, alpha, data.n_thresholds, data.fixed, ordered)
        )
        resolution = 1e-7 if self.loss == "hinge" else 0.0
        unreachable = self._fitted_levels_[1:-1][np.diff(self._cuts()) <= resolution]
        if ordered and unreachable.size:
            data.trouble.append(
                LevelWarning(
                    f"Tied thresholds make level {listing(self.classes_[unreachable])} "
                    "unreachable, and so never predicted. Immediate thresholds do this to rare "
                    "levels; ProportionalOdds keeps a segment for each."
                )
            )
        return data.trouble

    def _has_probabilities(self) -> bool:
        return False


class SmoothHingeClassifier(LinearModel):
    """Two classes and no bias (2005 eq. 1). The second of ``classes_`` is the note's +1.

    For a bias, use `AllThreshold`, whose one threshold is minus the bias.

    Args:
        alpha: The note's λ.
    """

    # Eq. 1 is eq. 4 with one threshold, held at 0.
    classes, thresholds, tol, max_iter, verbose = None, (0.0,), 1e-11, 200, False

    def __init__(self, *, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def decision_function(self, X: Any) -> Array:
        """The score z, which is positive for the second class."""
        return self.predict_latent(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        return 1 + super().score(X, y, sample_weight)  # every error is one rank

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _fit(self, X: Matrix, y: Any, sample_weight: Any) -> list[Warning]:
        alpha = number("alpha", self.alpha, zero=True)
        data = self._training(X, y, sample_weight, increasing=True)
        self._solve(data, Problem("all", "smooth_hinge", alpha, 1, data.fixed))
        return data.trouble

    def _held_thresholds(self, *, increasing: bool) -> Array | None:
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported, and y has {len(self.classes_)} classes. "
                "For ordered levels use AllThreshold."
            )
        return super()._held_thresholds(increasing=increasing)

    def _has_probabilities(self) -> bool:
        return False
