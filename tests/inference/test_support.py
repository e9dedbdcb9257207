"""A p-value or an interval keeps its level, or says that it may not."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from benchmarks import calibration
from benchmarks.questions import Answer
from benchmarks.settings import SETTINGS, Setting
from ordlib import OrdlibWarning, ProportionalOdds, fit_formula, inference
from ordlib.study.fitting.study import Study
from tests.helpers import draw


def table(rows, levels, **how):
    return Setting("", rows, levels, **how).draw(np.random.default_rng(0))


@pytest.mark.parametrize("setting", [s for s in SETTINGS if s.comfortable], ids=lambda s: s.name)
def test_a_small_part_of_the_calibration(setting):
    found = calibration.tally(setting, calibration.runs(setting, 20, n_jobs=1))
    assert (found["quiet"][found["comfortable"]] >= calibration.LEAST_QUIET).all()
    assert 0 < np.average(found["missed"].fillna(0), weights=found["answers"]) < 0.12


def test_the_calibration_notices_a_test_that_rejects_too_often():
    def liberal(misses, answers):
        runs = [[Answer("a", 1, True, run < answers, run < misses)] for run in range(1000)]
        return calibration.tally(SETTINGS[0], runs)["liberal"].item()

    assert liberal(100, 1000) and not liberal(90, 1000) and not liberal(100, 199)


@pytest.mark.parametrize("test", [inference.parallel_tests, inference.brant_test])
def test_true_nulls_with_thin_levels_are_not_rejected_in_silence(test):
    p_values = []
    for seed in range(40):
        X, y = draw(seed, n=200, d=1, levels=20)
        try:
            row = test(ProportionalOdds().fit(X, y), X, y).loc["x0"]
        except ValueError:
            continue
        assert row["reason"]
        p_values.append(row["p_value"])
    assert np.mean(np.less(p_values, 0.05)) > 0.1  # so the doubt is real, and the statistic stays


def test_a_long_tail_needs_more_rows():
    rows = table(400, 5).assign(tail=lambda t: np.exp(1.5 * t["x"].to_numpy()[::-1]))
    reasons = inference.parallel_tests(fit_formula("y ~ x + tail", rows), rows)["reason"]
    assert reasons["x"] == "" and "long tail" in reasons["tail"]


def test_hundreds_of_thin_levels_are_refused_without_a_fit(monkeypatch):
    X, y = draw(n=1000, d=1, levels=219)
    monkeypatch.setattr(Study, "fit", None)
    found = inference.parallel_tests(ProportionalOdds().fit(X, y), X, y)
    assert "merge" in found["reason"].item() and np.isnan(found["p_value"].item())


def test_a_ratio_test_of_nominal_terms_has_the_same_doubt():
    rows = table(100, 11)
    with pytest.warns(OrdlibWarning) as said:
        fits = [fit_formula("y ~ x", rows, nominal=terms) for terms in (None, "x")]
        inference.likelihood_ratio_test(*fits)
    assert "middle levels" in str(said[-1].message)


def test_a_joint_test_needs_clusters_for_each_degree_of_freedom():
    rows = table(400, 5, clusters=40)
    model = fit_formula("y ~ x + f", rows, cluster="g")
    tests = inference.term_tests(model, rows)
    assert tests["reason"]["x"] == "" and "40 clusters are few for 4" in tests["reason"]["f"]
    w, covariance = model.coef_[1:], model.covariance().to_numpy()[1:5, 1:5]
    assert_allclose(tests["p_value"]["f"], stats.chi2.sf(w @ np.linalg.solve(covariance, w), 4))
    assert "40 clusters are few for 5" in (summary := model.summary()).notes[-1]
    with pytest.warns(OrdlibWarning, match="against the null is in doubt"):
        assert summary.null_test[1] == 5


def test_uneven_weights_leave_fewer_rows_for_a_joint_test():
    rows = table(200, 3).assign(even=1.0, uneven=np.repeat([1.0, 20.0], [155, 45]))
    rows = rows.assign(t=np.arange(200) % 2, f=np.resize(list("abcde"), 200))
    reasons = {}
    for weights in ("even", "uneven"):
        model = pickle.loads(pickle.dumps(fit_formula("y ~ t + f", rows, sampling_weights=weights)))
        reasons[weights] = inference.term_tests(model, rows).get("reason")
    assert reasons["even"] is None and not reasons["uneven"]["t"]
    by_hand = (rows["uneven"] ** 2).sum() ** 2 / (rows["uneven"] ** 4).sum()
    assert f"about {by_hand:.0f} rows, which are few for 4" in reasons["uneven"]["f"]


@pytest.mark.parametrize(
    ("formula", "how", "options", "culprit"),
    [
        ("y ~ C(g)", {"clusters": 40}, {"cluster": "g"}, r"C\(g\).* as few as 2 of the clusters"),
        ("y ~ x + t", {"clusters": 80, "treated": 0.05}, {"cluster": "g"}, "for 't' rests"),
        ("y ~ x + t", {"treated": 0.005}, {"robust": True}, "for 't' rests"),
        ("y ~ 1", {}, {"sampling_weights": "wild"}, "for the thresholds rests"),
    ],
)
def test_an_estimate_that_few_clusters_decide_is_named(formula, how, options, culprit):
    rows = table(800, 3, **how).assign(y=lambda t: t["noise"], wild=lambda t: t["w"] ** 4)
    with pytest.warns(OrdlibWarning) as said:
        fit_formula(formula, rows, **options)
    assert pd.Series([str(each.message) for each in said]).str.contains(culprit).any()


def test_few_groups_put_only_what_they_decide_in_doubt():
    rows = table(300, 4, clusters=12, sd=1.0)
    with pytest.warns(OrdlibWarning, match="12 groups of 'g' are few.* for 't' and for the thr"):
        model = fit_formula("y ~ x + t + (1 | g)", rows)
    assert inference.term_tests(model, rows)["reason"].astype(bool).tolist() == [False, True]
    assert not fit_formula("y ~ x + (1 | g)", rows).summary().notes[0].startswith("12 groups")


def test_few_rows_for_the_coefficients_are_named():
    X, y = draw(n=60, d=12, signal=0.2)
    model = ProportionalOdds().fit(X, y)
    for question in (model.summary, lambda: inference.odds_ratios(model)):
        with pytest.warns(OrdlibWarning, match="60 rows are few for 12 coefficients"):
            question()
    assert inference.term_tests(model, X, y)["reason"].str.contains("60 rows are few").all()


def test_a_change_in_a_rare_levels_probability_is_named():
    X, y = draw(n=100, levels=11)
    model = ProportionalOdds().fit(X, y)
    with pytest.warns(OrdlibWarning, match="fewer than 15 rows"):
        inference.marginal_effects(model, X)
    with pytest.warns(OrdlibWarning, match="fewer than 15 rows"):
        inference.adjusted_predictions(model, X, {0: [0, 1]}, difference=True)
    assert len(inference.adjusted_predictions(model, X, {0: [0, 1]}, what="mean", difference=True))


@pytest.mark.filterwarnings("ignore:The estimate for .* rests on")
def test_uneven_sampling_weights_leave_fewer_rows_to_test_proportional_odds():
    """Unguarded, 12% of such tests reject a true null. With even weights it is under 8%."""
    rows = table(200, 5).assign(even=2.0)
    even, uneven = (
        inference.parallel_tests(fit_formula("y ~ x", rows, sampling_weights=w), rows)
        for w in ("even", "w")
    )
    assert "reason" not in even and "too few rows" in uneven.loc["x", "reason"]
