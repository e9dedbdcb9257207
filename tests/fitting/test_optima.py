"""The margin losses reach the optima that independent solvers find."""

import clarabel
import mord
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn.linear_model import LogisticRegression

from ordlib import (
    AllThreshold,
    ConvergenceWarning,
    ImmediateThreshold,
    ProportionalOdds,
    SmoothHingeClassifier,
)
from tests.helpers import charged, draw, margin_objective, parameters

pytestmark = pytest.mark.filterwarnings("ignore::ordlib.LevelWarning")


def quadratic_programme(X, y, construction, ordered, alpha, smooth):
    """Slack ξ pays for a margin below 1. For the smooth hinge a second, squared slack shares it."""
    d, k = X.shape[1], y.max()
    sign, used = charged(y, k, construction)
    row, cut = np.nonzero(used)
    m, eye = len(row), sparse.eye(len(row))
    margins = sign[used][:, None] * np.hstack([-X[row], np.eye(k)[cut]])
    order = np.hstack([np.zeros((k - 1, d)), -np.diff(np.eye(k), axis=0)]) * ordered
    A = sparse.bmat([[-margins, -eye, -smooth * eye], [None, -eye, None], [order, None, None]])
    b = np.concatenate([-np.ones(m), np.zeros(m), np.full(k - 1, 1.0 - ordered)])
    P = sparse.diags(np.concatenate([np.full(d, alpha), np.zeros(k + m), np.ones(m)]))
    q = np.concatenate([np.zeros(d + k), np.ones(m), np.zeros(m)])
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.tol_gap_rel, settings.tol_gap_abs = False, 1e-10, 1e-10
    cones = [clarabel.NonnegativeConeT(len(b))]
    return clarabel.DefaultSolver(P.tocsc(), q, A.tocsc(), b, cones, settings).solve().obj_val


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("loss", ["hinge", "smooth_hinge"])
@pytest.mark.parametrize("kind", ["all", "ordered", "unordered"])
def test_hinges_solve_their_quadratic_programmes(kind, loss, seed):
    X, y = draw(seed, n=80, d=4, levels=10, signal=[0, 1, 8][seed % 3])
    X = X.round() if seed % 2 else X  # repeated rows make the programme degenerate
    y = np.array([0, 0, 0, 1, 2, 2, 2, 3, 4, 4])[y]
    alpha = [0.0, 0.01, 1.0, 100.0][seed % 4]
    if kind == "all":
        model, construction = AllThreshold(loss=loss, alpha=alpha), "all"
    else:
        model = ImmediateThreshold(loss=loss, alpha=alpha, ordered=kind == "ordered")
        construction = "immediate"
    model.fit(X, y)
    best = quadratic_programme(X, y, construction, kind == "ordered", alpha, loss != "hinge")
    reached = margin_objective(parameters(model), X, y, construction, loss, alpha)
    assert model.converged_
    assert_allclose([reached, model.objective_], best, rtol=1e-8)
    assert kind != "ordered" or (np.diff(model.thresholds_) >= 0).all()


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("alpha", [1e-2, 1e-7])
def test_the_smooth_hinge_converges_where_almost_everything_is_flat(seed, alpha):
    X, y = draw(seed, n=14, d=[2, 20][seed % 2], levels=8)
    model = ImmediateThreshold(loss="smooth_hinge", alpha=alpha).fit(X, y)
    best = quadratic_programme(X, y, "immediate", True, alpha, True)
    assert_allclose(model.objective_, best, rtol=1e-7, atol=1e-9)


def test_smooth_hinge_against_a_general_minimiser():
    X, y = draw()
    model = AllThreshold(alpha=2).fit(X, y)
    found = optimize.minimize(margin_objective, np.zeros(6), (X, y, "all", "smooth_hinge", 2))
    assert model.objective_ <= found.fun * (1 + 1e-14)
    assert_allclose(parameters(model), found.x, atol=1e-5)


def test_the_two_class_model_has_no_bias():
    X, y = draw(levels=2)
    X += 3

    def eq1(w):
        return margin_objective(np.append(w, 0), X, y, "all", "smooth_hinge", 1)

    model = SmoothHingeClassifier().fit(X, y)
    assert_allclose(model.coef_, optimize.minimize(eq1, np.zeros(3)).x, atol=1e-5)
    assert model.score(X, y) == pytest.approx(np.mean((X @ model.coef_ > 0) == y))


@pytest.mark.filterwarnings("ignore:Unknown solver options", "ignore::DeprecationWarning")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("construction", ["all", "immediate"])
def test_never_higher_than_mord(construction, seed):
    X, y = draw(seed, levels=8)
    y = np.array([0, 0, 0, 1, 2, 2, 3, 4])[y]
    ours = (AllThreshold if construction == "all" else ImmediateThreshold)(loss="logistic")
    theirs = (mord.LogisticAT if construction == "all" else mord.LogisticIT)(alpha=1).fit(X, y)
    reached, rival = (
        margin_objective(point, X, y, construction, "logistic", 1)
        for point in (parameters(ours.fit(X, y)), np.append(theirs.coef_, theirs.theta_))
    )
    assert rival * (1 - 1e-8) < reached <= rival * (1 + 1e-14)


@pytest.mark.parametrize("kind", [ProportionalOdds, AllThreshold, ImmediateThreshold])
def test_two_levels_give_logistic_regression(kind):
    X, y = draw(levels=2)
    X = X * [1, 100, 0.01] + 50  # the penalty is on the user's w, whatever is done inside
    model = kind(alpha=4, **({} if kind is ProportionalOdds else {"loss": "logistic"})).fit(X, y)
    peer = LogisticRegression(C=1 / 4, solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert_allclose(parameters(model), np.append(peer.coef_, -peer.intercept_), rtol=1e-7)


def test_a_flat_threshold_is_no_obstacle():
    model = AllThreshold().fit([[0], [1], [10]], [1, 2, 3])
    assert_allclose([model.objective_, *model.coef_, model.thresholds_[0]], [2 / 3, 2 / 3, 1 / 3])
    assert 5 / 3 - 1e-9 <= model.thresholds_[1] <= 17 / 3 + 1e-9


@pytest.mark.parametrize("model", [ProportionalOdds(), AllThreshold(loss="hinge")], ids=str)
def test_an_unfinished_fit_says_so(model):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert not model.set_params(max_iter=1).fit(*draw()).converged_
