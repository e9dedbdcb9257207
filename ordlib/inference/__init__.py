"""Odds ratios, effects, intervals and tests, for unpenalised likelihoods.

Each function uses the fit's own covariance, robust or not, and refuses with the reason where its
answer would mislead. X is what the model predicts from. For a formula fit that is a frame of raw
columns, where it also finds its outcome and weights. With random intercepts, a table's heading says
whether it holds within a group or over the population.
"""

from ordlib.study.inference.averages import adjusted_predictions, marginal_effects
from ordlib.study.inference.brant import brant_test, coefficients_by_cut
from ordlib.study.inference.effects import contrast, odds_ratios
from ordlib.study.inference.likelihood_ratio import LikelihoodRatio, likelihood_ratio_test
from ordlib.study.inference.probabilities import predicted_probabilities
from ordlib.study.inference.profile import profile_intervals
from ordlib.study.inference.terms import parallel_tests, term_tests

__all__ = [
    "LikelihoodRatio",
    "adjusted_predictions",
    "brant_test",
    "coefficients_by_cut",
    "contrast",
    "likelihood_ratio_test",
    "marginal_effects",
    "odds_ratios",
    "parallel_tests",
    "predicted_probabilities",
    "profile_intervals",
    "term_tests",
]
