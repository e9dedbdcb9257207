import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, DotProduct, ExpSineSquared, Matern, WhiteKernel

from ordlib import (
    AllThreshold,
    CumulativeLink,
    GaussianProcessOrdinal,
    ImmediateThreshold,
    KernelOrdinal,
    LevelWarning,
    OrdlibWarning,
    ProportionalOdds,
    checks,
)
from ordlib.fitting.process.laplace import Laplace
from ordlib.fitting.process.posterior import predictive_probabilities
from ordlib.fitting.process.tuning import Evidence
from ordlib.fitting.rows import Block
from ordlib.losses.links import LINKS
from tests.helpers import draw, read_case

X, y = draw(n=80, d=2)
NEW = draw(1, n=20, d=2)[0]
WEIGHTS = np.arange(80) % 3


@pytest.mark.parametrize(
    "model",
    [
        ProportionalOdds(alpha=1),
        CumulativeLink(link="cloglog", alpha=1, scale=2, rule="mode", classes=[3, 2, 1, 0]),
        AllThreshold(loss="hinge"),
        ImmediateThreshold(ordered=False),
    ],
    ids=str,
)
@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_a_kernel_equals_its_explicit_features(model, kernel):
    def features(A):
        one = np.column_stack([np.ones(len(A)), A])
        return A if kernel == "linear" else np.einsum("ni,nj->nij", one, one).reshape(len(A), -1)

    params = {"degree": 2, "gamma": 1} if kernel == "poly" else None
    ours = KernelOrdinal(model, kernel=kernel, kernel_params=params).fit(X, y, WEIGHTS)
    plain = clone(model).fit(features(X), y, WEIGHTS)
    assert_allclose(ours.objective_, plain.objective_, rtol=1e-9)
    assert_allclose(ours.predict_latent(NEW), plain.predict_latent(features(NEW)), atol=1e-6)
    assert (ours.predict(NEW) == plain.predict(features(NEW))).all()
    assert hasattr(ours, "predict_proba") == hasattr(plain, "predict_proba")
    if hasattr(ours, "predict_proba"):
        expected = plain.level_probabilities(features(NEW))
        assert_allclose(ours.level_probabilities(NEW), expected, atol=1e-8)


@pytest.mark.parametrize(
    ("options", "offset", "tolerance"),
    [
        ({"kernel": RBF(1.0)}, 0, 1e-7),
        ({"kernel": lambda a, b: np.exp(-np.sum((a - b) ** 2) / 2)}, 0, 1e-7),
        ({"gamma": 0.5}, 1e8, 1e-6),
        ({"kernel_params": {"gamma": 0.5}}, 0, 1e-12),
        ({"gamma": 0.5, "n_landmarks": 1000}, 0, 1e-12),
        ({"gamma": 0.5, "n_landmarks": 50}, 0, 0.1),
    ],
)
def test_other_routes_to_the_gaussian_kernel(options, offset, tolerance):
    exact = KernelOrdinal(AllThreshold(), gamma=0.5).fit(X, y)
    other = KernelOrdinal(AllThreshold(), **options).fit(X + offset, y)
    assert_allclose(other.predict_latent(NEW + offset), exact.predict_latent(NEW), atol=tolerance)
    assert len(other.landmarks_) <= options.get("n_landmarks", 80)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (KernelOrdinal(ProportionalOdds()), "needs a penalty.*separate"),
        (KernelOrdinal(GaussianProcessOrdinal()), "linear models"),
        (KernelOrdinal(AllThreshold(), kernel="gauss"), "Unknown kernel"),
        (KernelOrdinal(AllThreshold(), kernel="sigmoid"), "positive semi-definite"),
        (GaussianProcessOrdinal(kernel="rbf"), "sklearn.gaussian_process.kernels"),
        (GaussianProcessOrdinal(kernel=9 * ExpSineSquared()), "positive semi-definite"),
        (GaussianProcessOrdinal(link="cauchit"), "Unknown link"),
    ],
)
def test_refusals(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, y)


@pytest.mark.parametrize(
    "model", [KernelOrdinal(ProportionalOdds(alpha=1)), GaussianProcessOrdinal()]
)
def test_duplicate_rows_equal_weights(model):
    repeated = clone(model).fit(X.repeat(WEIGHTS, 0), y.repeat(WEIGHTS))
    assert_allclose(model.fit(X, y, WEIGHTS).objective_, repeated.objective_, rtol=1e-8)
    assert_allclose(model.predict_proba(NEW), repeated.predict_proba(NEW), atol=1e-5)


@pytest.mark.parametrize("link", ["probit", "logit"])
@pytest.mark.parametrize("kernel", [RBF([1, 2]), 2 * Matern(1.5) + WhiteKernel(0.1)], ids=str)
@pytest.mark.parametrize(("fixed", "tune"), [(None, True), (None, False), ([-1.0, 0, 1], True)])
def test_the_evidence_gradient(link, kernel, fixed, tune):
    evidence = Evidence(
        Block(X, y, WEIGHTS + 0.5),
        LINKS[link],
        Laplace(len(X), str),
        kernel,
        0.7,
        fixed and np.array(fixed),
        tune,
    )
    at = np.array(evidence.start) + 0.1
    checks.gradient("evidence", lambda p: evidence(p)[0], lambda p: evidence(p)[1], at=at)


def test_the_search_recovers_from_a_step_that_overflows(monkeypatch):
    model = GaussianProcessOrdinal(kernel=RBF())
    expected, sound, calls = clone(model).fit(X, y), Evidence.__call__, []

    def third_call_overflows(self, point):
        calls.append(point)
        return sound(self, point + (len(calls) == 3) * 1e20 * np.eye(len(point))[2])

    monkeypatch.setattr(Evidence, "__call__", third_call_overflows)
    assert_allclose(model.fit(X, y).objective_, expected.objective_, rtol=1e-8)


def test_two_levels_give_scikit_learns_evidence():
    ours = GaussianProcessOrdinal(kernel=RBF(1.5), link="logit", thresholds=[0], optimize=False)
    peer = GaussianProcessClassifier(RBF(1.5), optimizer=None).fit(X, y > 1)
    mean, std = ours.fit(X, y > 1).predict_latent(NEW, return_std=True)
    assert_allclose(ours.log_evidence_, peer.log_marginal_likelihood_value_, rtol=1e-8)
    assert_allclose([mean, std**2], peer.latent_mean_and_variance(NEW), atol=1e-7)


@pytest.mark.parametrize("link", ["probit", "logit"])
def test_a_linear_kernel_gives_the_penalised_linear_fit(link):
    shared = {"link": link, "scale": 0.8, "thresholds": [-1, 0, 1]}
    process = GaussianProcessOrdinal(kernel=DotProduct(0, "fixed"), optimize=False, **shared)
    plain = CumulativeLink(alpha=1, **shared).fit(X, y)
    assert_allclose(process.fit(X, y).predict_latent(NEW), plain.predict_latent(NEW), atol=1e-8)
    assert process.scale_ == 0.8


def test_the_fit_is_a_maximum_of_the_evidence():
    best = GaussianProcessOrdinal().fit(X, y)

    def minus_evidence(p):
        stretch, scale = np.exp(p[:2])
        kernel = RBF(stretch * best.kernel_.length_scale)
        options = {"kernel": kernel, "scale": scale, "thresholds": p[2:]}
        return GaussianProcessOrdinal(optimize=False, **options).fit(X, y).objective_

    at = np.array([0, np.log(best.scale_), *best.thresholds_])
    assert_allclose(optimize.approx_fprime(at, minus_evidence, 1e-6), 0, atol=2e-3)


def test_one_length_scale_per_input_finds_the_irrelevant_one():
    A, labels = draw(d=1, signal=3)
    A = np.column_stack([A, draw(5, d=1)[0]])
    useful, useless = GaussianProcessOrdinal(kernel=RBF([1, 1])).fit(A, labels).kernel_.length_scale
    assert useless > 5 * useful


@pytest.mark.parametrize(("link", "noise"), [("probit", stats.norm), ("logit", stats.logistic)])
@pytest.mark.parametrize("std", [0.01, 1.0, 1.1, 30.0])
def test_probabilities_integrate_over_the_score(link, noise, std):
    def below(cut):
        return integrate.quad(lambda t: stats.norm.pdf(t) * noise.cdf(cut - 0.4 - std * t), -9, 9)[
            0
        ]

    found = predictive_probabilities(
        LINKS[link], np.array([0.4]), np.array([std]), np.array([-1.0, 2])
    )
    assert_allclose(found[0], np.diff([0, below(-1), below(2), 1]), atol=1e-8)


@pytest.mark.parametrize("link", ["probit", "logit"])
def test_probabilities_sum_to_one_far_from_the_data(link):
    table = read_case("user-cases", "gp_curve")
    model = GaussianProcessOrdinal(link=link).fit(table[["x"]].to_numpy(), table["y"])
    assert model.converged_
    assert_allclose(model.predict_proba([[-1e6], [0.5], [3], [1e3]]).sum(1), 1, rtol=1e-13)


@pytest.mark.parametrize("process", [False, True])
def test_empty_levels(process):
    options = {"classes": [-1, 0, 1, 1.5, 2, 3]}
    kernel = KernelOrdinal(ProportionalOdds(alpha=1, **options))
    model = GaussianProcessOrdinal(**options) if process else kernel
    with pytest.warns(LevelWarning, match="-1.0, 1.5"):
        probabilities = model.fit(X, y).predict_proba(NEW)
    assert not probabilities[:, [0, 3]].any()
    assert_allclose(probabilities.sum(1), 1)


def test_a_kernel_that_sees_no_rows_as_alike_is_reported():
    with pytest.warns(OrdlibWarning, match="no two rows as alike.*Standardise X"):
        GaussianProcessOrdinal(kernel=RBF()).fit(1e4 * X, y)


def test_a_kernel_whose_rounding_would_hide_a_column_is_refused():
    with pytest.raises(ValueError, match="rounding.*Standardise X"):
        KernelOrdinal(ProportionalOdds(alpha=1), kernel="linear").fit(X * [1, 1e9], y)


def test_the_gaussian_kernel_takes_large_discrete_columns():
    fits = [
        KernelOrdinal(AllThreshold()).fit(np.column_stack([X, size * WEIGHTS]), y)
        for size in (100, 1e7)
    ]
    assert_allclose(fits[0].objective_, fits[1].objective_)
