"""The right answer with no warning, or a message that names the cause."""

import json
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ordlib import (
    AllThreshold,
    CollinearityWarning,
    CumulativeLink,
    ImmediateThreshold,
    ProportionalOdds,
    SeparationWarning,
)
from ordlib.fitting import solver
from tests.helpers import REFERENCE, draw, parameters, read_case

CASES = json.loads((REFERENCE / "hard-cases" / "expected.json").read_text())
LINKS = ["logit", "probit", "cloglog", "loglog", "cauchit"]
UNPENALISED = [CumulativeLink(link=link) for link in LINKS] + [
    kind(loss=loss, alpha=0)
    for kind in (AllThreshold, ImmediateThreshold)
    for loss in ("logistic", "smooth_hinge", "hinge")
]
pytestmark = pytest.mark.filterwarnings("ignore::ordlib.LevelWarning")


def named(outcome):
    return [name for name, case in CASES.items() if case["expect"] == outcome]


def fit(name):
    X = read_case("hard-cases", name)
    y, weight = X.pop("y"), X.pop("weight") if "weight" in X else None
    return CumulativeLink(link=CASES[name]["link"]).fit(X, y, weight)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", named("fit"))
def test_fits(name, monkeypatch):
    monkeypatch.delattr(solver, "separating_columns")  # healthy data must not pay for it
    model, case = fit(name), CASES[name]
    assert model.converged_
    assert_allclose(model.loglik_, case["loglik"], rtol=1e-11)
    if name == "weights_zero_fractional":  # Such weights count no rows, and so give no errors.
        assert_allclose(parameters(model), case["coef"] + case["thresholds"], atol=1e-7)
        return
    errors = model.standard_errors()
    assert_allclose(
        (parameters(model) - (case["coef"] + case["thresholds"])) / errors, 0, atol=1e-6
    )
    assert_allclose(errors[: len(case["se"])], case["se"], rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "message", "identified"),
    [
        ("collinear_sum", "'x3' is a linear combination of 'x1', 'x2'\\.", [3, 4, 5]),
        ("collinear_constant", "'x2' is constant", [0, 2]),
        ("collinear_dummies", "'x4' is a linear combination of 'x2', 'x3' and a constant", [0]),
    ],
)
def test_collinearity(name, message, identified):
    with pytest.warns(CollinearityWarning, match=message):
        model = fit(name)
    assert_allclose(model.loglik_, CASES[name]["loglik"], rtol=1e-11)
    assert np.flatnonzero(np.isfinite(model.standard_errors())).tolist() == identified


@pytest.mark.filterwarnings("ignore::ordlib.CollinearityWarning")
@pytest.mark.parametrize(
    ("name", "columns"),
    [("separation_complete", "'x1', 'x2':"), ("separation_quasi", "'x3':"), ("wide", "'x")],
)
def test_separation(name, columns):
    with pytest.warns(SeparationWarning, match=f"separation of the levels by {columns}.*alpha > 0"):
        model = fit(name)
    assert not model.converged_
    if name == "separation_quasi":
        assert np.flatnonzero(np.isnan(model.standard_errors())).tolist() == [2]
    else:
        with pytest.raises(ValueError, match="separation"):
            model.standard_errors()


@pytest.mark.parametrize("name", named("error"))
def test_errors(name):
    with pytest.raises(ValueError, match="(?i)" + "|".join(CASES[name]["keywords"])):
        fit(name)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", UNPENALISED, ids=str)
class TestFreshDraws:
    def test_a_change_of_columns_leaves_the_objective(self, model, seed):
        X, y = draw(seed)
        plain = model.fit(X, y).objective_
        nearly_equal = X @ [[1, 1, 0], [0, 1e-6, 0], [0, 0, 1]]
        for changed in (X * [1e-8, 1, 1e8], X * [1e-170, 1, 1e170], 2e4 * X + 1.7e9, nearly_equal):
            assert_allclose(model.fit(changed, y).objective_, plain, rtol=1e-8)

    def test_a_far_row_on_its_own_side_changes_nothing(self, model, seed):
        X, y = draw(seed)
        plain = model.fit(X, y).objective_
        model.fit(np.vstack([X, [1e8, 0, 0]]), np.append(y, 3))
        assert_allclose(model.objective_, plain, rtol=1e-7)

    @pytest.mark.parametrize("dtype", [np.float32, np.float64])
    def test_collinearity_up_to_rounding(self, model, seed, dtype):
        X, y = draw(seed)
        X = (X + 100).astype(dtype)
        plain = model.fit(X, y).objective_
        with pytest.warns(CollinearityWarning, match="'x3' is a linear combination of 'x0', 'x2'"):
            model.fit(np.column_stack([X, X[:, 0] / 3 + X[:, 2] * 0.7]), y)
        assert_allclose(model.objective_, plain, rtol=1e-8)

    def test_separation_names_every_culprit_and_no_other(self, model, seed):
        X, y = draw(seed, signal=3)
        top, bottom = np.flatnonzero(y == 3)[:3], np.flatnonzero(y == 0)[:1]
        rare = [np.isin(np.arange(len(y)), rows) for rows in (top, bottom)]
        with pytest.warns(SeparationWarning, match="by 'x3', 'x4':"):
            model.fit(np.column_stack([X, 1e6 * rare[0] + 2e9, ~rare[1]]), y)
        with pytest.warns(SeparationWarning, match="by 'x1':"):
            model.fit(X, np.digitize(X[:, 1], [-0.5, 0.5]))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("n", [300, 20_000])
def test_standard_errors_where_one_far_row_holds_a_coefficient(n, seed):
    X, y = draw(seed, n)
    X[1, 0], y[1] = 1e6, 0
    usual, strict = (ProportionalOdds(tol=tol).fit(X, y) for tol in (1e-11, 1e-16))
    assert_allclose(usual.standard_errors(), strict.standard_errors(), rtol=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_separation_is_found_exactly_when_it_exists(seed):
    """With one predictor, the levels are separated when their ranges at most touch."""
    rng = np.random.default_rng(seed)
    y = np.arange(9) // 3
    x = (2 * y + rng.normal(0, 1.2, 9)).round()
    separated = all(x[y == k].max() <= x[y == k + 1].min() for k in range(2))
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = ProportionalOdds().fit(x[:, None], y)
    assert [warning.category for warning in caught] == [SeparationWarning] * separated
    assert model.converged_ != separated


@pytest.mark.parametrize("model", [ProportionalOdds(alpha=1), AllThreshold()], ids=str)
def test_a_penalty_settles_separation_and_collinearity(model):
    X = draw()[0] * 1000
    model.fit(np.column_stack([X, X[:, 0], np.ones(200)]), np.digitize(X[:, 0], [-500, 500]))
    assert model.converged_
    assert_allclose(model.coef_[3:], [model.coef_[0], 0], atol=1e-8)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("far", [-100, 40])
def test_distant_fixed_thresholds_are_absorbed_by_a_constant(link, far):
    X, y = draw()
    X = np.column_stack([X, np.ones(200)])
    near, distant = (
        CumulativeLink(link=link, thresholds=np.arange(3) + t).fit(X, y) for t in (0, far)
    )
    assert_allclose(distant.coef_, near.coef_ + [0, 0, 0, far], atol=1e-6)
