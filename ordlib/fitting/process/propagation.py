"""Expectation propagation for the probit link (Chu and Ghahramani 2005, after Minka 2001).

Each row's likelihood is replaced by a site exp(νf − τf²/2). Taking that out of the posterior leaves
the cavity, N(μ, v). The site is right when the cavity has the same mean and variance whether it is
multiplied by the site or by the likelihood. A row of weight c has c equal sites.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from ordlib._common import Array
from ordlib.fitting.process.posterior import Likelihood, Posterior, Sites

MOST_SWEEPS = 300
_SETTLED = 1e-7  # The sweeps end when no marginal moves by this many of its standard deviations.
_LEAST_STEP = 0.05


class Propagation:
    """All the sites move at once, and each fixed point starts the search for the next."""

    def __init__(self, n_rows: int, report: Callable[[str], None]) -> None:
        self.guess = np.zeros((2, n_rows))
        self.report = report

    def posterior(self, gram: Array, likelihood: Likelihood, sigma: float) -> Posterior:
        weight = likelihood.weight
        step = 1.0
        last_move = np.zeros(self.guess.shape)
        units = np.array([[sigma**2], [sigma]])
        tau, nu = self.guess * units
        for sweep in range(1, MOST_SWEEPS + 1):
            sites = Sites.of(gram, weight * tau)
            dual = sites.dual(gram, weight * nu)
            mean = gram @ dual
            inverse = lapack.dtrtri(sites.factor, lower=1)[0]
            variance = sites.own_variance(gram, np.einsum("ij,ij->j", inverse, inverse))
            rest = 1 - tau * variance
            mu = (mean - nu * variance) / rest
            v = variance / rest
            # Averaged over the cavity, the likelihood is eq. 10 again with v added to σ². Its
            # loss's slopes in μ give the mean μ − v·dz and the variance v − v²·dzz to be matched.
            blur = np.sqrt(1 + v)
            blurred = likelihood.link.terms(likelihood.edges(mu).scaled(blur)).unscaled(blur)
            loss = blurred.value
            dz = blurred.dz
            dzz = blurred.dzz
            new_tau = dzz / (1 - v * dzz)
            new_nu = new_tau * (mu - v * dz) - dz
            move = np.array([variance * (new_tau - tau), (mu - v * dz - mean) / np.sqrt(variance)])
            change = np.abs(move[:, variance > 0]).max(initial=0)
            self.report(f"  sweep {sweep}: change {change:.1e}")
            if not change > _SETTLED or sweep == MOST_SWEEPS:
                break
            # Sites that move together overshoot, so go part of the way while they swing.
            swinging = np.nansum(move * last_move) < -0.5 * np.nansum(last_move**2)
            step = max(step / 2, _LEAST_STEP) if swinging else min(1.25 * step, 1.0)
            tau = tau + step * (new_tau - tau)
            nu = nu + step * (new_nu - nu)
            last_move = move

        # The integral of the prior times the sites, with each site scaled to match its likelihood.
        site_mass = (2 * mu * nu + v * nu**2 - tau * mu**2) / (1 + tau * v) - np.log1p(tau * v)
        log_evidence = weight @ (nu * mean / 2 - loss - site_mass / 2) - sites.half_log_det
        settled = bool(change <= _SETTLED)
        self.guess = np.array([tau, nu]) / units if settled else np.zeros(self.guess.shape)
        return Posterior(dual, mean, sites, blurred, log_evidence, settled)

    def gradient(self, gram: Array, likelihood: Likelihood, at: Posterior) -> tuple[Array, Array]:
        """At a fixed point the evidence has no slope in the sites."""
        d_gram = 0.5 * (at.sites.inverses()[0] - np.outer(at.dual, at.dual))
        return d_gram, likelihood.by_threshold(at.terms.d_lower, at.terms.d_upper)
