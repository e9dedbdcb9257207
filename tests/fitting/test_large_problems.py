"""The routes for many rows, sparse X and many columns give the answer of the plain one."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from ordlib import (
    AllThreshold,
    CumulativeLink,
    GaussianProcessOrdinal,
    ImmediateThreshold,
    KernelOrdinal,
    ProportionalOdds,
    SeparationWarning,
)
from ordlib.fitting import newton, solver
from tests.helpers import draw, parameters

MODELS = [CumulativeLink(link=link, alpha=1) for link in ("logit", "probit", "loglog", "cauchit")]
MODELS += [AllThreshold(), AllThreshold(loss="logistic"), ImmediateThreshold(ordered=False)]
pytestmark = pytest.mark.filterwarnings("ignore::ordlib.LevelWarning")


@pytest.mark.parametrize("outlier", [0, 1e4])
@pytest.mark.parametrize("model", [*MODELS, ImmediateThreshold()], ids=str)
def test_a_start_from_a_sample_changes_nothing(model, outlier, monkeypatch):
    X, y = draw(n=20_000)
    X[1, 0] += outlier  # a row that the sample misses
    quick = parameters(model.fit(X, y)), model.objective_
    monkeypatch.setattr(solver, "minimize_from_sample", newton.minimize)
    assert_allclose(quick[0], parameters(model.fit(X, y)), atol=1e-7)
    assert_allclose(quick[1], model.objective_, rtol=1e-12)


def test_standard_errors_after_a_sample(monkeypatch):
    X, y = draw(n=40_000, d=10)
    quick = ProportionalOdds().fit(X, y).standard_errors()
    monkeypatch.setattr(solver, "minimize_from_sample", newton.minimize)
    assert_allclose(quick, ProportionalOdds().fit(X, y).standard_errors(), rtol=2e-5)


def test_separation_by_one_row_in_many():
    X, y = draw(n=50_000)
    X = np.column_stack([X, np.arange(len(y)) == np.flatnonzero(y == 3)[7]])
    with pytest.warns(SeparationWarning, match="by 'x3':"):
        ProportionalOdds().fit(X, y)


def test_separation_by_one_column_in_many():
    X, y = draw(n=1500, d=120, signal=0.1)
    X[:, 7] = (y == 3) & (np.arange(len(y)) % 30 == 0)
    with pytest.warns(SeparationWarning, match="by 'x7':"):
        ProportionalOdds().fit(X, y)


def test_wide_dense_columns_far_from_zero_give_the_fit_in_the_span_of_the_rows():
    X, y = draw(n=60, d=600)
    basis = np.linalg.qr(X.T)[0]
    narrow = ProportionalOdds(alpha=1).fit(X @ basis, y)
    wide = ProportionalOdds(alpha=1).fit(X + 1e9, y)
    assert_allclose(wide.coef_, basis @ narrow.coef_, atol=1e-6)


def test_a_penalised_column_given_twice_acts_as_one_that_is_longer():
    X, y = draw()
    x, others = 1e5 * X[:, 0], X[:, 1:]
    twice = ProportionalOdds(alpha=1).fit(np.column_stack([x, x, others]), y)
    once = ProportionalOdds(alpha=1).fit(np.column_stack([np.sqrt(2) * x, others]), y)
    assert_allclose(twice.coef_[:2], once.coef_[0] / np.sqrt(2), rtol=1e-4)
    assert_allclose(twice.coef_[2:], once.coef_[1:], rtol=1e-7)


@pytest.mark.parametrize("mix", [[[1, 1], [0, 1e-6]], [[1e200, 0], [0, 1]]])
def test_ill_conditioned_sparse_columns_reach_the_same_maximum(mix):
    X, y = draw(d=2)
    mixed = ProportionalOdds().fit(sparse.csr_array(X @ mix), y)
    assert_allclose(mixed.loglik_, ProportionalOdds().fit(X, y).loglik_, rtol=1e-10)


@pytest.mark.parametrize("model", [*MODELS[:3], *MODELS[4:], ImmediateThreshold()], ids=str)
def test_matrix_free_steps_reach_the_same_optimum(model):
    X = sparse.random_array((700, 600), density=0.02, rng=0, format="csr")
    y = draw(n=700)[1]
    free = parameters(model.fit(X, y)), model.objective_
    assert_allclose(free[0], parameters(model.fit(X.toarray(), y)), atol=1e-5)
    assert_allclose(free[1], model.objective_, rtol=1e-11)


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_narrow_sparse_equals_dense(form, offset):
    X, y = draw(levels=30)
    X = X * (np.abs(X) > 0.7) + [offset, 0, 0]
    ours, plain = ProportionalOdds().fit(form(X), y), ProportionalOdds().fit(X, y)
    assert_allclose(ours.standard_errors(), plain.standard_errors(), rtol=1e-6)
    assert_allclose(ours.predict_proba(form(X)), plain.predict_proba(X), atol=1e-6)


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_mapped_file_is_never_copied(dtype, tmp_path):
    X, y = draw(n=200_000, d=40)
    np.save(tmp_path / "X.npy", (X + 1000).astype(dtype))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert peak_bytes(lambda: ProportionalOdds().fit(mapped, y)) < mapped.nbytes / 2


def test_wide_sparse_is_never_made_dense():
    X = sparse.random_array((5_000, 50_000), density=2e-4, rng=0, format="csr")
    assert peak_bytes(lambda: AllThreshold().fit(X, np.arange(5_000) % 3)) < 5_000 * 50_000 / 10


@pytest.mark.parametrize(
    ("model", "shape", "levels", "way_out"),
    [
        (ProportionalOdds(), (10, 2_001), 3, "alpha > 0"),
        (AllThreshold(loss="hinge"), (10, 5_001), 3, "smooth_hinge"),
        (ProportionalOdds(alpha=1), (1_000, 60_000), 1_000, "Merge"),
        (AllThreshold(), (40_000, 1), 40_000, "ProportionalOdds"),
        (KernelOrdinal(AllThreshold()), (5_001, 1), 3, "n_landmarks"),
        (KernelOrdinal(AllThreshold(), n_landmarks=4_000), (100_000, 1), 3, "2,500 or fewer"),
        (GaussianProcessOrdinal(), (5_001, 1), 3, "n_landmarks"),
    ],
)
def test_limits_refuse_before_allocating(model, shape, levels, way_out):
    X = sparse.eye_array(*shape, format="csr") if shape[1] > 1 else np.ones(shape)

    def refuse():
        with pytest.raises(ValueError, match=f"limit.*{way_out}"):
            model.fit(X, np.arange(shape[0]) % levels)

    assert peak_bytes(refuse) < 3e7


def test_verbose_shows_progress(capsys):
    ProportionalOdds().fit(*draw())
    assert not capsys.readouterr().out
    model = ProportionalOdds(verbose=True).fit(*draw())
    assert capsys.readouterr().out.count("objective") == model.n_iter_
