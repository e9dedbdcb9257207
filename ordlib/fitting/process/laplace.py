"""The Laplace approximation: a normal curve at the posterior's mode (Chu and Ghahramani 2005)."""

from collections.abc import Callable

import numpy as np

from ordlib._common import Array
from ordlib.fitting.process.posterior import Likelihood, Posterior, Sites

_MOST_STEPS = 100
# These are decrements, as shares of the energy. From the first, one more step is enough.
_CLOSE = 1e-10
_EXACT = 1e-14
_ROUGH = 1e-5


class Laplace:
    """Each mode starts the search for the next. A `rough` one serves only to compare starts."""

    def __init__(self, n_rows: int, report: Callable[[str], None], rough: bool = False) -> None:
        self.guess = np.zeros(n_rows)
        self.report = report
        self.rough = rough

    def posterior(self, gram: Array, likelihood: Likelihood, sigma: float) -> Posterior:
        """Find the mode by Newton's method, from the better of 0 and the last one.

        The energy is minus the log posterior. The search is in the dual K⁻¹z, so K is not inverted.
        """
        weight = likelihood.weight

        def energy(dual: Array, z: Array) -> float:
            return weight @ likelihood(z).value + 0.5 * dual @ z

        dual = sigma * self.guess
        z = gram @ dual
        zero = np.zeros(len(z))
        if not energy(dual, z) < energy(zero, zero):
            dual, z = zero, zero
        close = False
        converged = False
        for n_steps in range(_MOST_STEPS + 1):
            terms = likelihood(z)
            value = energy(dual, z)
            sites = Sites.of(gram, weight * terms.dzz)
            if converged or n_steps == _MOST_STEPS:
                break
            slope = weight * terms.dz + dual
            step = -sites.dual(gram, slope)
            z_step = gram @ step
            decrement = -slope @ z_step
            self.report(f"  Newton step {n_steps + 1}: decrement {decrement:.1e}")
            if self.rough and decrement <= _ROUGH * value:
                converged = True
                break
            # The evidence is not flat at the mode, so it needs the mode to full precision.
            converged = close or abs(decrement) <= _EXACT * value
            close = abs(decrement) <= _CLOSE * value
            length = 1.0
            while not close and length > 1e-9:
                if energy(dual + length * step, z + length * z_step) < value:
                    break
                length /= 2
            dual, z = dual + length * step, z + length * z_step
        self.guess = dual / sigma
        return Posterior(dual, z, sites, terms, -value - sites.half_log_det, converged)

    def gradient(self, gram: Array, likelihood: Likelihood, at: Posterior) -> tuple[Array, Array]:
        """Each derivative has a direct part, and one that acts through the mode, which moves W."""
        terms = at.terms
        lower, upper = likelihood.link.curvature_slopes(likelihood.edges(at.mean), terms)
        precision, inverse_diagonal = at.sites.inverses()
        variance = at.sites.own_variance(gram, inverse_diagonal)

        d_mode = -0.5 * variance * likelihood.weight * (lower + upper)
        # The adjoint of the mode's equation turns a slope in the mode into slopes in its inputs.
        adjoint = d_mode - precision @ (gram @ d_mode)
        adjoint_score = gram @ adjoint
        d_gram = 0.5 * precision + np.outer(adjoint - 0.5 * at.dual, at.dual)
        d_lower = terms.d_lower + 0.5 * variance * lower + adjoint_score * terms.cross_lower
        d_upper = terms.d_upper + 0.5 * variance * upper + adjoint_score * terms.cross_upper
        return d_gram, likelihood.by_threshold(d_lower, d_upper)
