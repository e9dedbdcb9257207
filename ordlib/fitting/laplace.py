"""The Laplace approximation for a Gaussian-process score (Chu and Ghahramani).

The noise has scale 1 throughout: (K, σ, θ) is the same model as (K/σ², 1, θ/σ).
With W the curvature of the loss, everything goes through B = I + W½ K W½, which stays well
conditioned when K is singular, as it is for duplicate rows.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from ordlib._common import Array
from ordlib.fitting.objective import by_threshold
from ordlib.losses.constructions import SegmentTerms, segment
from ordlib.losses.links import LINKS, curvature_slopes


class Likelihood(NamedTuple):
    link: str
    level: Array
    weight: Array
    thresholds: Array

    def __call__(self, z: Array) -> SegmentTerms:
        return LINKS[self.link](z, self.level, self.thresholds)


class Posterior(NamedTuple):
    dual: Array  # K⁻¹ times the mode
    mode: Array
    root_curvature: Array  # W½
    factor: Array  # the lower Cholesky factor of B
    loglik: float
    converged: bool

    @property
    def log_evidence(self) -> float:
        return self.loglik - 0.5 * self.dual @ self.mode - np.log(self.factor.diagonal()).sum()


def approximate(gram: Array, likelihood: Likelihood, guess: Array) -> Posterior:
    """Find the posterior mode by Newton's method, from the better of 0 and the dual `guess`."""
    weight = likelihood.weight

    def energy(dual: Array, z: Array) -> float:
        return weight @ likelihood(z).value + 0.5 * dual @ z

    dual, z = guess, gram @ guess
    if not energy(dual, z) < energy(zero := np.zeros(len(z)), zero):
        dual, z = zero, zero
    steps_left, close, converged = 100, False, False
    while True:
        terms, value = likelihood(z), energy(dual, z)
        root = np.sqrt(weight * np.maximum(terms.dzz, 0))
        system = gram * root
        system *= root[:, None]
        system.flat[:: len(z) + 1] += 1
        factor = linalg.cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
        if converged or not steps_left:
            return Posterior(dual, z, root, factor, -float(weight @ terms.value), converged)
        slope = weight * terms.dz + dual
        step = root * lapack.dpotrs(factor, root * (gram @ slope), lower=1)[0] - slope
        z_step = gram @ step
        decrement = -slope @ z_step
        # The evidence is not flat at the mode, so it needs the mode to full precision.
        converged = close or abs(decrement) <= 1e-14 * value
        close, steps_left, length = abs(decrement) <= 1e-10 * value, steps_left - 1, 1.0
        while not close and length > 1e-9:
            if energy(dual + length * step, z + length * z_step) < value:
                break
            length /= 2
        dual, z = dual + length * step, z + length * z_step


def evidence_gradient(
    gram: Array, likelihood: Likelihood, posterior: Posterior
) -> tuple[Array, Array]:
    """The derivatives of minus the log evidence in each entry of K, and in each threshold.

    Each has a direct part, and a part that acts through the mode, which moves W.
    """
    link, level, weight, thresholds = likelihood
    dual, z, root = posterior[:3]
    terms = likelihood(z)
    lower, upper = curvature_slopes(link, segment(z, level, thresholds), terms)

    precision = lapack.dpotri(posterior.factor, lower=1)[0]  # one triangle of B⁻¹
    explained = 1 - precision.diagonal()
    variance = np.divide(explained, root**2, out=gram.diagonal().copy(), where=explained > 1e-8)
    precision = precision + precision.T
    precision.flat[:: len(z) + 1] /= 2
    precision *= root
    precision *= root[:, None]  # now (K + W⁻¹)⁻¹

    by_mode = -0.5 * variance * weight * (lower + upper)
    carried = by_mode - precision @ (gram @ by_mode)
    moved = gram @ carried
    d_gram = 0.5 * precision + np.outer(carried - 0.5 * dual, dual)
    d_lower = terms.d_lower + 0.5 * variance * lower + moved * terms.spring_lower
    d_upper = terms.d_upper + 0.5 * variance * upper + moved * terms.spring_upper
    return d_gram, by_threshold(weight * d_lower, weight * d_upper, level, len(thresholds))


def latent_variance(root_curvature: Array, factor: Array, cross: Array, prior: Array) -> Array:
    """The posterior variance at new rows, given their covariances with the training rows."""
    explained = linalg.solve_triangular(factor, (cross * root_curvature).T, lower=True)
    return np.maximum(prior - (explained**2).sum(0), 0.0)


def predictive_probabilities(link: str, mean: Array, std: Array, thresholds: Array) -> Array:
    """The probability of each level, integrated over a normal score."""
    levels = np.arange(len(thresholds) + 1)

    def blurred(noise: str, centre: Array, spread: Array) -> Array:
        at = segment(centre[:, None], levels, thresholds)
        by_cell = (part / spread[:, None] for part in at[:3])
        a, b, gaps = (part.ravel() for part in by_cell)
        with np.errstate(all="ignore"):
            loss = LINKS[noise].terms(at._replace(a=a, b=b, gaps=gaps, level=np.arange(a.size)))
        return np.exp(-loss.value).reshape(len(centre), len(levels))

    if link == "probit":
        return blurred("probit", mean, np.hypot(1, std))
    # The trapezoid rule is exact to rounding if it runs over the narrower of the two noises.
    result, sure = np.zeros((len(mean), len(levels))), std <= 1
    for t in np.arange(-9, 9.1, 0.5):
        shifted = mean[sure] + t * std[sure]
        result[sure] += np.exp(-t * t / 2) * LINKS["logit"].probabilities(shifted, thresholds)
    for t in np.arange(-36, 36.1, 0.5) if not sure.all() else ():
        result[~sure] += blurred("probit", mean[~sure] + t, std[~sure]) / np.cosh(t / 2) ** 2
    return result / result.sum(1, keepdims=True)
