"""Refuse the fits on which inference would mislead."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ordlib._common import listing
from ordlib.models.linear import LinearModel


def require_maximum_likelihood(
    model: Any, *, logit: bool = False, identified: bool = False
) -> None:
    if not isinstance(model, LinearModel):
        raise ValueError(
            "This needs an unpenalised linear likelihood: ProportionalOdds, CumulativeLink or the "
            f"result of fit_formula, not a {type(model).__name__}."
        )
    check_is_fitted(model)
    if reason := model._why_no_inference():
        raise ValueError(reason)
    fit: Any = model
    if logit and fit.link != "logit":
        raise ValueError(
            f"Only the logit link has odds ratios and proportional odds, and this is {fit.link}. "
            "Refit with link='logit', or use marginal_effects."
        )
    if identified and not fit._identified_.all():
        names = np.array(fit._coef_names())[~fit._identified_[: len(fit.coef_)]]
        raise ValueError(
            f"The coefficients of {listing(names)} are not identified, because of collinear "
            "columns. Drop the redundant ones and refit."
        )
