import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn.gaussian_process.kernels import RBF, Matern

import ordlib
from ordlib import GaussianProcessOrdinal, checks
from ordlib.fitting.process import propagation
from ordlib.fitting.process.tuning import Evidence
from ordlib.fitting.rows import Block
from ordlib.losses.links import PROBIT
from tests.helpers import draw

X, y = draw(n=40, d=2)
WEIGHTS = 1 + np.arange(40) % 3
CUTS = np.array([-0.7, 0.0, 0.7])
EDGES = np.array([-np.inf, *CUTS, np.inf])


def held(sigma, approximation="ep"):
    options = {"thresholds": CUTS, "classes": range(4), "optimize": False, "scale": sigma}
    return GaussianProcessOrdinal(kernel=RBF(1.0), approximation=approximation, **options)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("sigma", "slack"), [(0.2, 0.1), (1.0, 0.005)])
def test_the_evidence_is_near_the_exact_one(seed, sigma, slack):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, (10, 1))
    noisy = stats.multivariate_normal(cov=RBF(1.0)(x) + sigma**2 * np.eye(10), seed=0)
    labels = np.digitize(noisy.rvs(random_state=rng), CUTS)
    exact = np.log(noisy.cdf(EDGES[labels + 1], lower_limit=EDGES[labels]))
    assert_allclose(held(sigma).fit(x, labels).log_evidence_, exact, atol=slack)


@pytest.mark.parametrize("sigma", [0.05, 0.7])
def test_each_marginal_has_its_tilted_moments(sigma):
    model = held(sigma).fit(X, y)
    mean, std = model.predict_latent(X, return_std=True)
    precision = 1 / std**2 - (model._root_ / sigma) ** 2
    for i in range(0, 40, 3):
        cavity = stats.norm(mean[i] - model.dual_coef_[i] / precision[i], precision[i] ** -0.5)
        f = mean[i] + std[i] * np.linspace(-25, 25, 20001)
        a, b = (EDGES[y[i] : y[i] + 2, None] - f) / sigma
        likelihood = np.where(
            a > 0, *(stats.norm.cdf(t) - stats.norm.cdf(s) for s, t in [(-b, -a), (a, b)])
        )
        tilted = cavity.pdf(f) * likelihood
        mass, first, second = (integrate.simpson(tilted * (f - mean[i]) ** k) for k in range(3))
        assert_allclose([first / mass / std[i], second / mass / std[i] ** 2], [0, 1], atol=2e-6)


@pytest.mark.parametrize("kernel", [RBF([1, 2]), 2 * Matern(1.5)], ids=str)
def test_the_evidence_gradient(kernel, monkeypatch):
    monkeypatch.setattr(propagation, "_SETTLED", 1e-10)  # The gradient errs by about this much.
    method = propagation.Propagation(40, str)
    evidence = Evidence(Block(X, y, WEIGHTS + 0.5), PROBIT, method, kernel, 0.7, None, True)
    at = np.array(evidence.start) + 0.1
    checks.gradient("evidence", lambda p: evidence(p)[0], lambda p: evidence(p)[1], at=at)


def test_weights_equal_repeated_rows():
    weighted, repeated = (
        held(0.5).fit(X, y, WEIGHTS),
        held(0.5).fit(X.repeat(WEIGHTS, 0), y.repeat(WEIGHTS)),
    )
    assert_allclose(weighted.log_evidence_, repeated.log_evidence_, rtol=1e-8)
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-5)


def test_refusals():
    with pytest.raises(ValueError, match="probit"):
        GaussianProcessOrdinal(approximation="ep", link="logit").fit(X, y)
    with pytest.raises(ValueError, match="no weight between 0 and 1"):
        held(1).fit(X, y, WEIGHTS / 2)


def test_a_run_that_does_not_settle_says_so(monkeypatch):
    monkeypatch.setattr(propagation, "MOST_SWEEPS", 2)
    with pytest.warns(ordlib.ConvergenceWarning, match="did not settle"):
        assert not held(0.2).fit(X, y).converged_


@pytest.mark.parametrize(("approximation", "inner"), [("ep", "sweep 1"), ("laplace", "step 1")])
def test_progress_is_shown_when_asked(approximation, inner, capsys):
    model = GaussianProcessOrdinal(approximation=approximation)
    assert model.fit(X, y) and not capsys.readouterr().out
    model.set_params(verbose=True).fit(X, y)
    assert inner in (printed := capsys.readouterr().out) and "trial 2" in printed


def test_separable_labels_with_little_noise_settle():
    x = np.linspace(-3, 3, 60)[:, None]
    labels = np.digitize(x[:, 0], [-1.5, 0, 1.5])
    model = held(0.01).fit(x, labels)
    assert model.converged_ and (model.predict(x) == labels).all()
