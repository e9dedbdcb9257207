import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone

from ordlib import AllThreshold, CumulativeLink, ImmediateThreshold, losses
from tests.helpers import draw

pytestmark = pytest.mark.filterwarnings("ignore::ordlib.LevelWarning")
LIKELIHOODS = [CumulativeLink(link=link) for link in ("logit", "probit", "cloglog", "loglog")]
MARGINS = [
    model
    for loss in ("logistic", "smooth_hinge", "hinge")
    for model in (AllThreshold(loss=loss), ImmediateThreshold(loss=loss))
]
every_convex_model = pytest.mark.parametrize("model", LIKELIHOODS + MARGINS, ids=str)
data = st.builds(
    draw, st.integers(0, 10**6), st.integers(60, 99), st.integers(1, 3), st.integers(2, 6)
)
alphas = st.sampled_from([0, 0.1, 10])


def fitted(model, alpha, *arguments):
    return clone(model).set_params(alpha=alpha).fit(*arguments)


@pytest.mark.parametrize(
    "model", [*LIKELIHOODS, CumulativeLink(link="cauchit"), *MARGINS[:4]], ids=str
)
@given(data=data, alpha=alphas)
def test_optimality_conditions(model, data, alpha):
    X, y = data
    model = fitted(model, alpha, X, y)
    at = X @ model.coef_, y + 1, model.thresholds_
    if isinstance(model, CumulativeLink):
        terms = losses.cumulative(*at, link=model.link)
    else:
        loss = (
            losses.all_threshold if isinstance(model, AllThreshold) else losses.immediate_threshold
        )
        terms = loss(*at, loss=model.loss)
    assert_allclose(terms.dz @ X + alpha * model.coef_, 0, atol=1e-6)
    # The multiplier of each constraint θ_k ≤ θ_{k+1} is never negative, and is 0 unless they tie.
    multipliers = -terms.d_thresholds.sum(0).cumsum()
    assert multipliers.min() > -1e-6
    assert_allclose(multipliers[np.diff(model.thresholds_, append=np.inf) > 0], 0, atol=1e-6)


@every_convex_model
@given(data=data, power=st.integers(-8, 8), shift=st.floats(-1e4, 1e4))
def test_units_of_a_column(model, data, power, shift):
    X, y = data
    plain, moved = fitted(model, 0, X, y), fitted(model, 0, (X + shift) * 10.0**power, y)
    assert_allclose(moved.objective_, plain.objective_, rtol=1e-8)
    if "hinge" not in getattr(model, "loss", ""):
        assert_allclose(moved.coef_ * 10.0**power, plain.coef_, atol=1e-7)
        assert_allclose(moved.thresholds_, plain.thresholds_ + shift * plain.coef_.sum(), atol=1e-4)


@every_convex_model
@given(data=data)
def test_reversed_levels_mirror_the_fit(model, data):
    X, y = data
    opposite = {"cloglog": "loglog", "loglog": "cloglog"}.get(getattr(model, "link", ""))
    mirror = fitted(CumulativeLink(link=opposite) if opposite else model, 1, X, -y)
    plain = fitted(model, 1, X, y)
    assert_allclose(mirror.objective_, plain.objective_, rtol=1e-8)
    assert_allclose(mirror.coef_, -plain.coef_, atol=1e-5)


@every_convex_model
@given(data=data, alpha=alphas)
def test_weights_equal_repeated_rows_in_any_order(model, data, alpha):
    X, y = data
    weight = np.arange(len(y)) % 4
    rows = np.random.default_rng(0).permutation(np.arange(len(y)).repeat(weight))
    weighted, repeated = fitted(model, alpha, X, y, weight), fitted(model, alpha, X[rows], y[rows])
    assert_allclose(weighted.objective_, repeated.objective_, rtol=1e-8)
    if isinstance(model, CumulativeLink) and not alpha:
        assert_allclose(weighted.standard_errors(), repeated.standard_errors(), rtol=1e-5)


@pytest.mark.parametrize("model", [*LIKELIHOODS, AllThreshold(loss="logistic")], ids=str)
@given(data=data)
def test_prediction_rules(model, data):
    X, y = data
    model = fitted(model, 0, X, y)
    probabilities = model.predict_proba(X)
    assert (model.predict(X) == (probabilities.cumsum(1) < 0.5).sum(1)).all()
    assert (model.set_params(rule="mode").predict(X) == probabilities.argmax(1)).all()
