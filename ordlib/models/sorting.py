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
        is_scorer = module == "sklearn.metrics._scorer" and frame.f_code.co_name == "_score"
        if module == "sklearn.calibration" or (is_scorer and _sorts(frame.f_locals["self"])):
            message = (
                f"scikit-learn takes the levels {listing(classes)} to be sorted, and they are not, "
                "so its scorer or calibration can go wrong. Give y as integer ranks, such as "
                "y.cat.codes, with no classes=. Or score with ordlib.metrics."
            )
            return warn(LevelWarning(message))


def _sorts(scorer: Any) -> bool:
    if not getattr(scorer._score_func, "__module__", "").startswith("sklearn."):
        return False
    if scorer._response_method == "predict":  # only a weighted kappa needs the order of labels
        return bool(scorer._kwargs.get("weights")) and "labels" not in scorer._kwargs
    return "pos_label" not in scorer._kwargs
