"""Odds ratios, effects, intervals and tests, for unpenalised likelihoods.

Each function refuses, with the reason, where its answer would mislead. X is what the model
predicts from, which for a formula fit is a frame of raw columns.
"""

from ordlib.inference.brant import brant_test, coefficients_by_cut
from ordlib.inference.effects import marginal_effects, odds_ratios, predicted_probabilities
from ordlib.inference.likelihood_ratio import likelihood_ratio_test

__all__ = [
    "brant_test",
    "coefficients_by_cut",
    "likelihood_ratio_test",
    "marginal_effects",
    "odds_ratios",
    "predicted_probabilities",
]
