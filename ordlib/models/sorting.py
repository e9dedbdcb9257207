"""scikit-learn takes `classes_` to be sorted, and only the call stack shows who is asking.

This file alone reads its scorers' private attributes. A change to them would silence the warning,
so pyproject.toml admits only the versions that the tests have passed on.
"""

from typing import Any

from ordlib._common import Array, callers, listing, warn
from ordlib.exceptions import LevelWarning


def is_sorted(order: Array) -> bool:
    return order.tolist() == sorted(order.tolist(), key=str if order.dtype == object else None)


def warn_if_caller_sorts(classes: Array) -> None:
    if is_sorted(classes):
        return
    for module, frame in callers():
        scorer = frame.f_locals.get("self") if module == "sklearn.metrics._scorer" else None
        if module == "sklearn.calibration" or _sorts(scorer):
            message = (
                f"scikit-learn takes the levels {listing(classes)} to be sorted, and they are not, "
                "so its scorer or calibration can go wrong. Give y as integer ranks, such as "
                "y.cat.codes, with no classes=. Or score with ordlib.metrics."
            )
            return warn(LevelWarning(message))


def _sorts(scorer: Any) -> bool:
    if type(scorer).__name__ == "_MultimetricScorer":  # which predicts once for all of its scorers
        return any(map(_sorts, scorer._scorers.values()))
    if type(scorer).__name__ not in ("_Scorer", "_CurveScorer"):
        return False
    if not getattr(scorer._score_func, "__module__", "").startswith("sklearn."):
        return False
    if scorer._response_method == "predict":  # only a weighted kappa needs the order of labels
        return bool(scorer._kwargs.get("weights")) and "labels" not in scorer._kwargs
    return "pos_label" not in scorer._kwargs
