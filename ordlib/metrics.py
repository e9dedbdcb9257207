"""Scorers that follow the model's level order, where scikit-learn's sort labels alphabetically.

Each is called as ``scorer(model, X, y, sample_weight=None, offset=None)``, and higher is better, so
each can be passed as ``scoring=`` to ``GridSearchCV`` or ``cross_val_score``. A numeric level that
the model never saw takes its place in numeric order, with probability 0.
"""

from ordlib.models.scoring import (
    neg_log_loss,
    neg_mean_absolute_error,
    neg_ranked_probability_score,
    quadratic_kappa,
)

__all__ = [
    "neg_log_loss",
    "neg_mean_absolute_error",
    "neg_ranked_probability_score",
    "quadratic_kappa",
]
