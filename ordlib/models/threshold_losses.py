"""The models that charge a margin loss at thresholds."""

from typing import Any

import numpy as np
from sklearn.utils import Tags

from ordlib._common import Array, listing
from ordlib.exceptions import LevelWarning
from ordlib.fitting.linear import Problem
from ordlib.fitting.predictor import SharedThresholds
from ordlib.inputs.features import number
from ordlib.inputs.labels import Labels, any_order
from ordlib.losses.constructions import AllThresholdLoss, Construction, ImmediateLoss
from ordlib.losses.custom import as_margin
from ordlib.losses.margins import logistic
from ordlib.models import callers
from ordlib.models.estimates import Fingerprint
from ordlib.models.linear import LinearModel
from ordlib.models.trouble import not_convex


class MarginModel(LinearModel):
    loss: Any
    _construction: type[Construction] = AllThresholdLoss

    def _fit(self, X: Any, y: Any, sample_weight: Any, offset: Any = None) -> list[Warning]:
        X, alpha = self._features(X, reset=True), number("alpha", self.alpha, zero=True)
        loss, ordered = self._construction(as_margin(self.loss)), getattr(self, "ordered", None)
        data = self._training(X, y, sample_weight, offset, increasing=ordered is None or ordered)
        problem = Problem(
            loss, SharedThresholds(data.n_thresholds, data.fixed), alpha, bool(ordered)
        )
        fit = self._solve(data, problem)
        ties = self._ties(fit.thresholds, loss) if ordered else []
        trouble = data.trouble + ties + not_convex(loss, self.loss)
        self._keep(fit, problem, self._names(), offset, trouble, Fingerprint())
        return trouble

    def _ties(self, cuts: Array, loss: Construction) -> list[Warning]:
        resolution = 1e-7 if loss.has_corner else 0.0
        tied = self._levels.fitted[1:-1][np.diff(cuts) <= resolution]
        message = (
            f"Tied thresholds make level {listing(self.levels_[tied])} unreachable, and so never "
            "predicted. Immediate thresholds do this to rare levels; ProportionalOdds keeps a "
            "segment for each."
        )
        return [LevelWarning(message)] if tied.size else []

    def _has_probabilities(self) -> bool:
        return False


class AllThreshold(MarginModel):
    """Charge every threshold that the score fails to clear (2005 eq. 4).

    Args:
        loss: "smooth_hinge", "logistic", "hinge", or a function from an array of margins to
            ``(value, slope, curvature)``, whose derivatives are checked before the fit. Only the
            logistic loss has ``predict_proba``, by the proportional-odds formula.

    The other options and the fitted attributes are those of `CumulativeLink`, but for ``loglik_``.
    """

    def __init__(
        self,
        *,
        loss: Any = "smooth_hinge",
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

    def _has_probabilities(self) -> bool:
        return self._settings.loss in ("logistic", logistic)


class ImmediateThreshold(MarginModel):
    """Charge only the two thresholds that bound the example's level (2006 eq. 3).

    Args:
        loss: "logistic", "smooth_hinge", "hinge", or a function as in `AllThreshold`.
        ordered: Whether to impose θ_1 ≤ θ_2 ≤ …. Without that the thresholds may cross, and the
            hinge gives Shashua and Levin's fixed margin (2006 footnote 1).

    The other options and the fitted attributes are those of `CumulativeLink`, but for ``rule`` and
    ``loglik_``. This loss gives no probabilities.
    """

    _construction = ImmediateLoss

    def __init__(
        self,
        *,
        loss: Any = "logistic",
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


class SmoothHingeClassifier(MarginModel):
    """Two classes and no bias (2005 eq. 1). The second of ``levels_`` is the note's +1.

    For a bias, use `AllThreshold`, whose one threshold is minus the bias.

    Args:
        alpha: The note's λ.
    """

    # Eq. 1 is eq. 4 with one threshold, held at 0.
    classes, thresholds, tol, max_iter, verbose = None, (0.0,), 1e-11, 200, False
    loss = "smooth_hinge"

    def __init__(self, *, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def decision_function(self, X: Any, offset: Any = None) -> Array:
        """The score z, signed to be positive for the second of the sorted ``classes_``."""
        z = self.predict_latent(X, offset)
        callers.refuse_unsorted_classes(self.classes_)
        if np.array_equal(self.classes_, self.levels_):
            return z
        callers.warn_user_of_sorting(
            f"decision_function is positive for {listing(self.classes_[1:])}, the second of the "
            "sorted classes_. For a score that rises with the level, use predict_latent(X)."
        )
        return -z

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> float:
        """The accuracy."""
        return 1 + super().score(X, y, sample_weight, offset)  # every error is one rank

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _order(self, labels: Labels) -> Array:
        return any_order(labels)

    def _held_thresholds(self, *, increasing: bool) -> Array | None:
        if len(self.levels_) > 2:
            raise ValueError(
                f"Only binary classification is supported, and y has {len(self.levels_)} classes. "
                "For ordered levels use AllThreshold."
            )
        return super()._held_thresholds(increasing=increasing)
