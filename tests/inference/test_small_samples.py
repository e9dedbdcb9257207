"""A p-value or an interval keeps its level in a small study, or is NaN with a reason."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, sparse, special, stats

from benchmarks import calibration
from benchmarks.questions import Answer
from benchmarks.settings import SETTINGS, Setting
from ordlib import ProportionalOdds, fit_formula, inference
from ordlib.fitting import Reference
from ordlib.losses.links import LINKS
from ordlib.study.fitting import lopsided
from ordlib.study.fitting.curvature import RowCurvatures
from ordlib.study.fitting.survey import Survey
from ordlib.study.inference import brant_statistic, score
from ordlib.study.inference.guards import training_rows
from ordlib.study.model import result_of
from tests.helpers import REFERENCE, draw
from tests.reference.inference.tables import table

CLUB = json.loads((REFERENCE / "inference" / "small_samples.json").read_text())
SOUP = table("soup").assign(sure=lambda t: t["y"] == 6, g=lambda t: np.floor(t["RESP"] ** 0.6))
NAMED = {setting.name: setting for setting in SETTINGS}


def study(rows, levels, seed=0, **how):
    return Setting("", rows, levels, **how).draw(np.random.default_rng(seed))


@pytest.mark.parametrize(
    ("name", "last", "options"),
    [
        ("few", 20, {"cluster": "RESP"}),
        ("rows", 6, {"robust": True}),
        ("unequal", 120, {"cluster": "g"}),
    ],
)
def test_two_levels_against_club_sandwich(name, last, options):
    rows, r = SOUP[SOUP["RESP"] <= last], CLUB[name]
    model = pickle.loads(pickle.dumps(fit_formula("sure ~ GENDER + C(PRODID)", rows, **options)))
    found = model.summary().coefficients
    assert_allclose(found["std_error"], r["std_error"], rtol=0.01)
    assert_allclose(found["df"], r["df"], rtol=0.001)
    assert_allclose(found["p_value"], r["p_value"], rtol=0.03)
    joint = inference.term_tests(model, rows)["p_value"]
    assert_allclose(joint, [r["p_value"][0], r["joint_p"]], rtol=0.015)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("options", [{}, {"nominal": "t"}, {"scale": 2}])
def test_the_rows_curvatures_add_up_to_the_hessian(link, options):
    rows = study(200, 4)
    fit = result_of(fit_formula("y ~ x + t", rows, link=link, **options))
    data = training_rows(fit, rows, None, None).rows.block()
    curvatures = RowCurvatures.at(fit.estimates.point, data, LINKS[link], fit.predictor)
    root = fit.covariance.root(np.arange(3))
    assert_allclose(curvatures.total(root, data.weights()), np.eye(len(root)), atol=1e-5)


def test_a_surveys_degrees_of_freedom_against_simulated_scores(monkeypatch):
    """Normal scores, put through the estimator one matrix at a time, show its spread."""
    monkeypatch.setattr(lopsided, "_DOMINANT", 1)  # This test is of CR2 alone.
    rows = study(240, 2, clusters=12, strata=3, unequal=True)
    model = fit_formula("y ~ x + t", rows, cluster="g", strata="stratum", sampling_weights="w")
    X, w = rows[["x", "t"]].assign(one=-1).to_numpy(float), rows["w"].to_numpy()
    p = special.expit(X @ np.append(model.coef_, model.thresholds_))
    member = np.eye(12)[rows["g"]].T
    whitening = linalg.inv(linalg.sqrtm(X.T * (w * p * (1 - p)) @ X))
    X = X @ whitening
    H, V = (np.einsum("gi,ij,ik->gjk", member * each * p * (1 - p), X, X) for each in (w, w**2))
    means = H.reshape(3, 4, 3, 3).mean(1).repeat(4, axis=0)
    A = [
        linalg.sqrtm(np.eye(3) - m) @ linalg.inv(linalg.sqrtm(np.eye(3) - h))
        for m, h in zip(means, H)
    ]

    def variances(scores):
        parts = (np.einsum("gjk,ngk->ngj", A, scores) @ whitening[:, :2]).reshape(-1, 3, 4, 2)
        return 4 * parts.var(axis=2, ddof=1).sum(1)

    observed = member * w * (rows["y"].to_numpy() - p) @ X
    assert_allclose(model.standard_errors()[:2] ** 2, variances(observed[None])[0], rtol=1e-3)
    noise = np.random.default_rng(0).normal(size=(200_000, 12, 3))
    scores = np.einsum("gjk,ngk->ngj", np.linalg.cholesky(V + 1e-12 * np.eye(3)), noise)
    drawn = variances(scores - np.einsum("gjk,nk->ngj", H, scores.sum(1)))
    expected = 2 * drawn.mean(0) ** 2 / drawn.var(0)
    assert_allclose(model.summary().coefficients["df"], expected, rtol=0.03)


def test_many_clusters_get_the_plain_sandwich_and_their_own_number_as_df():
    rows = study(8000, 4, clusters=2000)
    found = fit_formula("y ~ t", rows, cluster="g").summary().coefficients
    assert 1500 < found.loc["t", "df"] <= 2000


def test_a_rare_category_among_many_rows_has_few_degrees_of_freedom():
    rows = study(20_000, 2).assign(rare=lambda t: t.index < 8)
    found = fit_formula("noise ~ x + rare", rows, robust=True).summary().coefficients["df"]
    assert found["x"] > 3000 and found["rare"] == pytest.approx(7, abs=0.1)


def test_a_treatment_of_one_cluster_has_a_reason_and_no_number():
    rows = study(400, 3, clusters=20, treated=0.05)
    model = fit_formula("y ~ x + t", rows, cluster="g")
    for found in (model.summary().coefficients, inference.odds_ratios(model)):
        assert found["p_value"].isna().tolist() == found["lower"].isna().tolist() == [False, True]
        assert found["estimate"].notna().all() and "clusters" in found.loc["t", "reason"]
    assert np.isnan(model.standard_errors()[1]) and "dashes" in model.summary().notes[-1]
    for test in (inference.term_tests, inference.parallel_tests):
        assert test(model, rows)["reason"].astype(bool).tolist() == [False, True]
    both = inference.predicted_probabilities(model, {"x": [0, 0], "t": [False, True]})
    assert both["lower"].isna().tolist() == [False] * 3 + [True] * 3


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.floats(-3000, 3000), st.floats(0.01, 100), st.sampled_from(["", " + (1 | g)"]))
def test_no_origin_or_unit_changes_an_interval(origin, unit, random):
    rows, found = study(300, 3, clusters=30, treated=0.2, sd=1.0), []
    for each in (rows, rows.assign(x=origin + unit * rows["x"])):
        model = fit_formula(f"y ~ x + t{random}", each, cluster=None if random else "g")
        found.append(inference.adjusted_predictions(model, each, "t"))
    assert_allclose(*found, rtol=1e-3)


def test_a_treatment_of_whole_groups_has_t_on_the_groups_less_two():
    rows = study(600, 4, clusters=10, sd=1.0)
    summary = fit_formula("y ~ x + t + (1 | g)", rows).summary()
    t = summary.coefficients.loc["t"]
    assert t["df"] == pytest.approx(8, abs=0.2) and summary.coefficients.loc["x", "df"] > 100
    assert t["z"] == pytest.approx(t["estimate"] / t["std_error"] * 0.8**0.5, rel=0.01)
    assert "in 10 groups" in str(summary)


def test_two_groups_say_nothing_of_their_own_treatment():
    rows = study(200, 3, clusters=2, sd=1.0)
    model = fit_formula("y ~ x + t + (1 | g)", rows)
    assert model.summary().coefficients["p_value"].isna().tolist() == [False, True]
    assert inference.term_tests(model, rows)["reason"].astype(bool).tolist() == [False, True]
    assert inference.profile_intervals(model, rows)["lower"].isna().tolist() == [False, True]


def test_a_ratio_of_linear_models_gets_nearly_its_exact_f_test():
    rng, n = np.random.default_rng(0), 9
    X, y = np.column_stack([np.ones(n), rng.normal(size=(n, 3))]), rng.normal(size=n)
    small, large = (np.linalg.lstsq(X[:, :d], y)[1].item() for d in (2, 4))
    reference, exact = Reference(5, 9 / 5), stats.f.sf((small / large - 1) * 5 / 2, 2, 5)
    found = reference.for_ratio(2).test(n * np.log(small / large), 2)
    assert found.p_value == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("link", LINKS)
def test_the_score_test_of_one_factor_is_pearsons(link):
    rows = study(300, 5)
    model = fit_formula("spread ~ f", rows, link=link)
    expected = model.level_probabilities(rows).groupby(rows["f"], observed=True).sum().to_numpy()
    pearson = ((pd.crosstab(rows["f"], rows["spread"]) - expected) ** 2 / expected).to_numpy().sum()
    found = inference.parallel_tests(model, rows).loc["f"]
    assert_allclose(found, [pearson, 12, stats.chi2.sf(pearson, 12)], rtol=1e-5)


@pytest.mark.parametrize("test", [inference.parallel_tests, inference.brant_test])
def test_true_nulls_with_thin_levels_are_seldom_rejected(test):
    """A ratio test rejects about half of these, and Brant's statistic against χ² a fifth."""
    p_values = []
    for seed in range(40):
        X, y = draw(seed, n=120, d=1, levels=12)
        p_values.append(test(ProportionalOdds().fit(X, y), X, y).loc["x0", "p_value"])
    assert np.sum(np.less(p_values, 0.05)) <= 5 and stats.kstest(p_values, "uniform").pvalue > 0.01


def test_brants_simulation_ignores_the_order_of_rows_and_takes_counts():
    rows = study(60, 4).assign(n=lambda t: 1 + t.index % 2)
    repeated = rows.loc[rows.index.repeat(rows["n"])][::-1]
    found = inference.brant_test(fit_formula("y ~ x + t", rows, weights="n"), rows)
    expected = inference.brant_test(fit_formula("y ~ x + t", repeated), repeated)
    pd.testing.assert_frame_equal(found, expected)
    assert found.loc["overall", "method"] == "simulated"
    assert not np.allclose(found["p_value"], stats.chi2.sf(found["statistic"], found["df"]))


def test_a_ratio_test_of_a_coefficient_at_each_thin_cut_is_refused():
    rows = study(200, 20)
    with pytest.warns(UserWarning, match="cross"):
        larger = fit_formula("y ~ x", rows[:150], nominal="x")
    smaller = fit_formula("y ~ x", rows[:150])
    with pytest.raises(ValueError, match="parallel_tests"):
        inference.likelihood_ratio_test(smaller, larger)
    assert inference.parallel_tests(smaller, rows[:150])["p_value"].notna().all()


def test_an_effect_on_a_rare_level_leans_away_from_zero_until_rows_are_many():
    rows = study(100, 4, decay=0.4)
    for copies, least, most in [(1, 1.2, 3), (10**6, 0.999, 1.001)]:
        model = fit_formula("y ~ x", rows.assign(n=copies), weights="n")
        top = inference.marginal_effects(model, rows).loc[("x", 3)]
        above, below = top["upper"] - top["estimate"], top["estimate"] - top["lower"]
        assert least < above / below < most
    assert above == pytest.approx(1.96 * top["std_error"], rel=0.001)


@pytest.mark.parametrize("name", ["40 rows, 5 levels", "6 clusters"])
def test_a_small_part_of_the_calibration(name):
    found = calibration.tally(NAMED[name], calibration.runs(NAMED[name], 20, n_jobs=1))
    assert not found["silent"].any()
    assert np.average(found["missed"].fillna(0), weights=found["answers"]) < 0.11


def test_the_calibration_notices_a_test_that_rejects_too_often_or_seldom_answers():
    def verdicts(misses, answers):
        runs = [[Answer("a", 1, run < answers, True, run < misses)] for run in range(1000)]
        return calibration.tally(SETTINGS[0], runs).loc["a", ["liberal", "silent"]].tolist()

    assert verdicts(90, 1000) == [True, False] and verdicts(80, 1000) == [False, False]
    assert verdicts(0, 940) == [False, True]


def test_a_difference_of_end_levels_excludes_zero_just_when_its_coefficient_does():
    rows = study(40, 4, decay=0.6)
    model = fit_formula("y ~ t", rows)
    p_value = model.summary().coefficients.loc["t", "p_value"]
    limits = inference.marginal_effects(model, rows, level=1 - p_value)[["lower", "upper"]]
    assert_allclose(limits.abs().min(axis=1).iloc[[0, -1]], 0, atol=1e-5)


@pytest.mark.parametrize("n_clusters", [6, 12, 30])
def test_the_level_of_one_arm_has_the_degrees_of_freedom_of_that_arm(n_clusters):
    rows = study(60 * n_clusters, 3, clusters=n_clusters)
    thresholds = fit_formula("noise ~ t", rows, cluster="g").summary().thresholds
    assert_allclose(thresholds["df"], n_clusters / 2 - 1, rtol=0.25)


def test_brants_statistic_is_the_same_in_blocks_of_rows(monkeypatch):
    rows = study(2000, 4)
    model = fit_formula("y ~ x + t", rows)
    whole = inference.brant_test(model, rows)
    monkeypatch.setattr(brant_statistic, "_BLOCK_ENTRIES", 1000)
    assert_allclose(inference.brant_test(model, rows), whole, rtol=1e-9)
    monkeypatch.setattr(brant_statistic, "_BATCH_ENTRIES", 100)
    assert_allclose(inference.brant_test(model, rows), whole, rtol=1e-9)


def test_brants_test_takes_an_offset_in_units_of_the_noise():
    rows = study(200, 4)
    plain = fit_formula("y ~ x + offset(t)", rows)
    scaled = fit_formula("y ~ x + offset(3 * t)", rows, scale=3)
    for question in (inference.brant_test, inference.coefficients_by_cut):
        found, expected = (question(m, rows).select_dtypes("number") for m in (scaled, plain))
        assert_allclose(found, expected, rtol=1e-6)


def test_a_negative_statistic_of_brants_is_not_referred_to_chi_squared(monkeypatch):
    rows = study(2000, 4)
    model = fit_formula("y ~ x", rows)
    statistics = brant_statistic.statistics
    monkeypatch.setattr(brant_statistic, "statistics", lambda *given: -statistics(*given))
    monkeypatch.setattr(brant_statistic, "LEAST_DRAWS", 10**6)
    found = inference.brant_test(model, rows)
    assert found["p_value"].isna().all() and found["reason"].str.contains("parallel_tests").all()


def test_the_printed_f_gives_the_printed_p_value():
    summary = fit_formula("noise ~ x + t", study(240, 3, clusters=12), cluster="g").summary()
    f, first, second = map(
        float, re.search(r"F = (\S+) on (\S+) and (\S+) df", repr(summary)).groups()
    )
    assert_allclose(stats.f.sf(f, first, second), summary.null_test[2], rtol=0.03)


def test_a_joint_test_ignores_the_unit_of_fractional_weights():
    rows = study(4000, 3, clusters=1000)
    p_values = [
        fit_formula("noise ~ x + t + f", rows, cluster="g", weights=unit * rows["w"])
        .summary()
        .null_test[2]
        for unit in (0.01, 10)
    ]
    assert_allclose(*p_values, rtol=1e-7)


def test_one_score_in_equal_clusters_gets_students_t_test():
    scores = np.random.default_rng(0).normal(0.4, 1, (12, 1))
    survey = Survey(sparse.eye_array(12, format="csr"), np.ones(12), np.zeros(12, int), False)
    test = score._rao_scott(scores.sum(0), scores - scores.mean(), survey, cluster_df=11)
    assert_allclose(test.p_value, stats.ttest_1samp(scores[:, 0], 0).pvalue)


def test_tiny_groups_add_few_degrees_of_freedom():
    rng, sizes = np.random.default_rng(1), np.array([200] * 8 + [1] * 24)
    group = np.arange(32).repeat(sizes)
    latent = 0.5 * rng.normal(size=32)[group] + rng.logistic(size=len(group))
    rows = {"y": np.digitize(latent, [-1.5, -0.5, 0.5, 1.5]), "t": group % 2, "g": group}
    model = fit_formula("y ~ t + (1 | g)", rows)
    # Kish's effective number of groups. A row with five such levels has information near 0.32.
    precision = 1 / (model.random_sd_["g"] ** 2 + 1 / (0.32 * sizes))
    expected = precision.sum() ** 2 / (precision @ precision) * 30 / 32
    assert expected < 15
    assert model.summary().coefficients.loc["t", "df"] == pytest.approx(expected, rel=0.1)
