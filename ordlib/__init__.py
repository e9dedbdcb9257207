"""Exact ordinal regression: an executable companion to two notes by Jason Rennie."""

from ordlib import datasets, losses, metrics
from ordlib.exceptions import (
    CollinearityWarning,
    ConvergenceWarning,
    LevelWarning,
    MissingDataWarning,
    OrdlibWarning,
    SeparationWarning,
)
from ordlib.models.gaussian_process import GaussianProcessOrdinal
from ordlib.models.kernel import KernelOrdinal
from ordlib.models.likelihoods import CumulativeLink, ProportionalOdds
from ordlib.models.threshold_losses import AllThreshold, ImmediateThreshold, SmoothHingeClassifier

__all__ = [
    "AllThreshold",
    "CollinearityWarning",
    "ConvergenceWarning",
    "CumulativeLink",
    "GaussianProcessOrdinal",
    "ImmediateThreshold",
    "KernelOrdinal",
    "LevelWarning",
    "MissingDataWarning",
    "OrdlibWarning",
    "ProportionalOdds",
    "SeparationWarning",
    "SmoothHingeClassifier",
    "datasets",
    "losses",
    "metrics",
]
