"""Exact ordinal regression: an executable companion to two notes by Jason Rennie."""

from ordlib import _legacy, datasets, inference, losses, metrics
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
from ordlib.study.from_table import fit_formula
from ordlib.study.tables import read_table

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
    "fit_formula",
    "inference",
    "losses",
    "metrics",
    "read_table",
]

_legacy.install()
__getattr__ = _legacy.submodules_of(__name__)
