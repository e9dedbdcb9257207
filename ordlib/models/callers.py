"""Find out who is calling a model, where that decides whether its answer can be right.

scikit-learn knows nothing of ordered labels. Some of its tools replace them by codes in sorted
order before a model sees them, and its weighted kappa sorts them afterwards. Nothing in the
arguments shows that, so this file reads the call stack. No other file depends on scikit-learn's
private names, and pyproject.toml admits only the versions that the tests have passed on.
"""

from collections.abc import Iterator
from types import FrameType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from ordlib._common import Array, callers, listing, warn
from ordlib.exceptions import LevelWarning
from ordlib.inputs.labels import declared_order, is_sorted
from ordlib.inputs.order import natural_order

_ENSEMBLES = ("sklearn.ensemble._voting", "sklearn.ensemble._stacking", "sklearn.ensemble._bagging")
# Pipelines, searches and the like hand a model's columns to their own caller unchanged.
_RELAYS = (
    "ordlib.models.callers",
    "ordlib.models.base",
    "ordlib.models.linear",
    "ordlib.models.threshold_losses",
    "sklearn.pipeline",
    "sklearn.model_selection._search",
    "sklearn.feature_selection._rfe",
    "sklearn.semi_supervised._self_training",
)
_USE_RANKS = "Give y as ranks from 0, such as y.cat.codes, and leave out classes=."


def warn_user_of_sorting(message: str) -> None:
    """Warn if the answer goes to a user. scikit-learn and ordlib expect sorted classes."""
    reader = next((module for module, _ in callers() if not module.startswith(_RELAYS)), "")
    if not reader.startswith(("sklearn.", "ordlib.")):
        warn(LevelWarning(message))


def refuse_codes(model: BaseEstimator) -> None:
    """Refuse to be fitted to scikit-learn's codes, unless they are in the order of the levels."""
    for labels in _encoded_labels():
        if not _codes_keep_the_order(labels, model):
            raise ValueError(
                f"scikit-learn replaces the labels {listing(labels)} by 0, 1, … in that order "
                f"before ordlib sees them, so the levels that you gave are lost. {_USE_RANKS}"
            )


def refuse_lost_order(levels: Array) -> None:
    """Refuse levels that the user ordered otherwise, in a y that scikit-learn made an array."""
    declared = _order_given_to_scikit_learn()
    if declared is None or len(levels) < min(len(declared), 3):  # One-against-rest has two levels.
        return
    right = _among(declared, levels)
    if len(right) == len(levels) and right != levels.tolist():
        raise ValueError(
            f"scikit-learn drops the order of y, {listing(declared)}, before ordlib sees it. "
            "Give that order in classes=[...], or give y as ranks, such as y.cat.codes."
        )


def refuse_sorted_kappa(levels: Array) -> None:
    """Refuse a scorer of weighted kappa that would measure distances between sorted labels."""
    if is_sorted(levels) or is_sorted(levels[::-1]):  # Reversing the order changes no distance.
        return
    for scorer in _scorers():
        options = getattr(scorer._score_func, "keywords", {}) | scorer._kwargs
        function = getattr(scorer._score_func, "func", scorer._score_func)
        is_kappa = getattr(function, "__name__", "") == "cohen_kappa_score"
        if is_kappa and options.get("weights") and options.get("labels") is None:
            raise ValueError(
                "scikit-learn's weighted kappa sorts the labels, which is not their order. Give "
                f"make_scorer labels=[{listing(levels, len(levels))}], or score with "
                "ordlib.metrics.quadratic_kappa."
            )


def refuse_unsorted_classes(classes: Array) -> None:
    """A model stored by 0.2.0 or earlier keeps its columns, which scikit-learn would misread."""
    if is_sorted(classes):
        return
    functions = [scorer._score_func for scorer in _scorers() if "pos_label" not in scorer._kwargs]
    is_scored = any(getattr(each, "__module__", "").startswith("sklearn.") for each in functions)
    is_calibrated = any(
        module == "sklearn.calibration" and "fit" in frame.f_code.co_name
        for module, frame in callers()
    )
    if is_scored or is_calibrated:
        raise ValueError(
            f"This stored model has its columns in the order {listing(classes)}, and scikit-learn "
            "takes them to be sorted. Refit it, or score it with ordlib.metrics."
        )


def _codes_keep_the_order(labels: Array, model: BaseEstimator) -> bool:
    classes = getattr(model, "classes", None)
    if classes is not None:  # The codes are then read as those classes, so must be the labels.
        codes = list(range(len(labels)))
        return labels.tolist() == codes and set(classes) == set(codes)
    declared = _order_given_to_scikit_learn()
    if declared is not None and len(_among(declared, labels)) == len(labels):
        return _among(declared, labels) == labels.tolist()
    order = natural_order(labels)
    if order is None:  # Only a classifier of two classes can take words either way round.
        return not get_tags(model).classifier_tags.multi_class
    return np.array_equal(order, labels)


def _among(order: Array, labels: Array) -> list[Any]:
    present = set(labels.tolist())
    return [label for label in order.tolist() if label in present]


def _encoded_labels() -> Iterator[Array]:
    """The sorted labels of each caller that has replaced them by their positions."""
    for module, frame in callers():
        function = frame.f_code.co_name
        if function == "cross_val_predict":
            encoder = frame.f_locals.get("le")
        elif module in _ENSEMBLES and function in ("fit", "_fit"):
            encoder = frame.f_locals["self"]
        elif module in _ENSEMBLES and function == "_parallel_build_estimators":
            encoder = frame.f_locals["ensemble"]
        elif module == "sklearn.calibration" and function == "fit":
            encoder = frame.f_locals["self"] if _calibration_encodes(frame) else None
        else:
            continue
        labels = getattr(encoder, "classes_", None)
        if isinstance(labels, np.ndarray):
            yield labels


def _calibration_encodes(frame: FrameType) -> bool:
    is_temperature = getattr(frame.f_locals["self"], "method", "") == "temperature"
    return is_temperature and np.asarray(frame.f_locals["y"]).dtype.kind in "iu"


def _order_given_to_scikit_learn() -> Array | None:
    """The order of y as the user gave it, which scikit-learn's decorators still hold."""
    for module, frame in callers():
        if module == "sklearn.base" and frame.f_code.co_name == "wrapper":
            place = 1  # The arguments are X and y.
        elif module == "sklearn.utils._param_validation":
            place = 2  # The arguments are an estimator, X and y.
        elif module == "sklearn.ensemble._stacking":
            place = None
        else:
            continue
        given = frame.f_locals
        if place is None:
            y = given.get("y")
        else:
            y = given["args"][place] if len(given["args"]) > place else given["kwargs"].get("y")
        order = declared_order(y)
        if order is not None:
            return order
    return None


def _scorers() -> Iterator[Any]:
    """The scorers that are asking for a prediction, or that wait for this fit to end."""
    for module, frame in callers():
        if module == "sklearn.metrics._scorer":
            scorer = frame.f_locals.get("self")
        elif module == "sklearn.model_selection._validation":
            scorer = frame.f_locals.get("scorer")
        else:
            continue
        is_several = type(scorer).__name__ == "_MultimetricScorer"
        for each in vars(scorer)["_scorers"].values() if is_several else [scorer]:
            if type(each).__name__ in ("_Scorer", "_CurveScorer"):
                yield each
