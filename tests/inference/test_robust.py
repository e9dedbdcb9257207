import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordlib
from ordlib import fit_formula, inference
from tests.helpers import R, assert_matches_r, fault
from tests.reference.inference.tables import table

KOCH, CES = table("koch"), table("ces")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("robust", {"robust": True}),
        ("cluster", {"cluster": "id"}),
        ("sampled", {"sampling_weights": "weight"}),
        ("stratified", {"sampling_weights": "weight", "strata": "province"}),
    ],
)
def test_against_r(name, options):
    """R has the plain sandwich, which the correction hardly changes at these sizes."""
    survey = "sampling_weights" in options
    arguments = ("y ~ gender + education + urban", CES) if survey else ("y ~ trt + day", KOCH)
    assert_matches_r(fit_formula(*arguments, **options), name, errors=0.015)


@pytest.mark.parametrize("options", [{"robust": True}, {"cluster": "id"}, {"strata": "trt"}])
@pytest.mark.parametrize("model", [{}, {"nominal": "trt"}, {"scale": "trt"}, {"scale": 2}])
def test_frequencies_equal_repeated_rows(options, model):
    counted = KOCH.assign(n=KOCH["id"] % 3)
    weighted = fit_formula("y ~ trt + day", counted, weights="n", **options, **model)
    repeated = counted.loc[counted.index.repeat(counted["n"])]
    expected = fit_formula("y ~ trt + day", repeated, **options, **model)
    assert_allclose(weighted.covariance(), expected.covariance(), rtol=1e-5)


def test_the_sandwich_of_an_unequal_fit_against_differences():
    copies = pd.concat([KOCH.assign(id=KOCH["id"] + 100 * i) for i in range(30)])
    model = fit_formula("y ~ day", copies, nominal="trt", scale="day", cluster="id")
    plain = fit_formula("y ~ day", KOCH, nominal="trt", scale="day")
    day, trt, level = KOCH[["day", "trt", "y"]].to_numpy().T

    def logliks(p):
        edges = (p[4:] - np.outer(trt, p[1:3]) - p[0] * day[:, None]) / np.exp(p[3] * day)[:, None]
        return np.log(np.diff(1 / (1 + np.exp(-edges)), prepend=0, append=1)[range(288), level - 1])

    point = np.append(model.summary().coefficients["estimate"], model.thresholds_)
    scores = np.array([logliks(point + h) - logliks(point - h) for h in 1e-6 * np.eye(6)]).T / 2e-6
    totals = pd.DataFrame(scores).groupby(KOCH["id"]).sum().to_numpy() @ plain.covariance().values
    assert_allclose(model.covariance(), totals.T @ totals / 30 * 2160 / 2159, rtol=1e-5)


def test_errors_ignore_units_and_cluster_labels_are_read_within_strata():
    expected = fit_formula("y ~ trt + day", KOCH, cluster="id", strata="trt").standard_errors()
    changed = KOCH.assign(day=1.7e9 + 3600 * KOCH["day"])
    changed["id"] = changed.groupby("trt")["id"].rank(method="dense")
    found = fit_formula("y ~ trt + day", changed, cluster="id", strata="trt").standard_errors()
    assert_allclose(found[:2] * [1, 3600], expected[:2], rtol=1e-6)


def test_survey_weights_are_told_from_counts():
    survey = fault("survey_weights")
    for factor in (1, 1e4):
        model = fit_formula(
            "turnout ~ age", survey.eval(f"w = weight * {factor}"), sampling_weights="w"
        )
        assert_allclose(model.standard_errors()[0], 0.0078796942, rtol=0.01)  # svyolr's
        assert_allclose(model.summary().n_observations, len(survey))


def test_everything_uses_the_robust_covariance():
    model = fit_formula("y ~ trt + day", KOCH, cluster="id")
    z = model.summary().coefficients["z"]
    assert_allclose(inference.term_tests(model, KOCH)["statistic"], z**2)
    assert_allclose(inference.contrast(model, {"trt": 1}, {"trt": 0})["z"], z["trt"])
    freed = fit_formula("y ~ day", KOCH, nominal="trt", cluster="id")
    step, b = np.array([0, -1, 1, 0, 0]), freed.summary().coefficients["estimate"].to_numpy()
    expected = (b[2] - b[1]) ** 2 / (step @ freed.covariance() @ step)
    # A score test and a Wald test agree but for terms of about 1 / clusters, and there are 72.
    assert_allclose(inference.parallel_tests(model, KOCH).loc["trt", "statistic"], expected, 0.02)
    assert np.isnan(model.summary().aic) and "72 clusters of id" in str(model.summary())
    for refused in (inference.profile_intervals, inference.brant_test):
        with pytest.raises(ValueError, match="robust"):
            refused(model, KOCH)
    with pytest.raises(ValueError, match="term_tests"):
        inference.likelihood_ratio_test(fit_formula("y ~ trt", KOCH), model)


def test_a_wald_term_test_leaves_out_what_contains_the_term():
    model = fit_formula("y ~ trt * day", KOCH, cluster="id")
    shifted = KOCH.assign(day=KOCH["day"] - 50)
    other = fit_formula("y ~ trt * day", shifted, cluster="id")
    assert_allclose(inference.term_tests(model, KOCH), inference.term_tests(other, shifted), 1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cluster": "id", "strata": "lone"}, "Stratum True has only one cluster"),
        ({"cluster": "one"}, "only one cluster"),
        ({"cluster": "idd"}, "Did you mean 'id'"),
        ({"cluster": KOCH["id"]}, "name of a column"),
        ({"robust": "id"}, "pass cluster="),
        ({"weights": "one", "sampling_weights": "one"}, "only one"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=cause):
        fit_formula("y ~ day", KOCH.assign(lone=KOCH["id"] == 1, one=1), **options)


def test_a_subgroup_counts_only_the_clusters_with_weight():
    options = {"sampling_weights": "w", "cluster": "id"}
    five = fit_formula("y ~ day", KOCH.assign(w=1.0 * (KOCH["id"] <= 5)), **options)
    assert 2 < five.summary().coefficients.loc["day", "df"] <= 4
    with pytest.raises(ValueError, match="Only one cluster"):
        fit_formula("y ~ day", KOCH.assign(w=1.0 * (KOCH["id"] == 1)), **options)


@pytest.mark.parametrize(("random", "options"), [("", {"cluster": "id"}), (" + (1 | id)", {})])
def test_rows_must_be_grouped_as_in_the_fit(random, options):
    model, regrouped = (
        fit_formula(f"y ~ trt{random}", KOCH, **options),
        KOCH.assign(id=KOCH["id"] // 2),
    )
    relabelled = KOCH.assign(id=-KOCH["id"])[::-1]
    assert_allclose(
        inference.term_tests(model, relabelled), inference.term_tests(model, KOCH), 1e-6
    )
    with pytest.raises(ValueError, match="not grouped"):
        inference.term_tests(model, regrouped)
    with pytest.raises(ValueError, match="groups their rows differently|true likelihood"):
        inference.likelihood_ratio_test(model, fit_formula(f"y ~ trt + day{random}", regrouped))


def test_a_joint_test_needs_more_clusters_than_coefficients():
    rows = KOCH.assign(pair=KOCH["id"] % 2)
    model = fit_formula("y ~ C(day)", rows, cluster="pair")
    assert model.summary().null_test is None and "not tested" in str(model.summary())
    assert "too few clusters" in inference.term_tests(model, rows)["reason"].iloc[0]


def test_clustered_intervals_cover_where_plain_ones_do_not():
    rng, covered = np.random.default_rng(0), []
    group = np.arange(60).repeat(8)
    for _ in range(300):
        x = rng.normal(size=60)[group]
        noise = 0.7 * rng.normal(size=60)[group] + np.sqrt(0.51) * rng.normal(size=480)
        rows = {"x": x, "g": group, "y": np.digitize(0.5 * x + noise, [-0.5, 0.5])}
        fits = [
            fit_formula("y ~ x", rows, link="probit", cluster="g"),
            ordlib.CumulativeLink(link="probit").fit(x[:, None], rows["y"]),
        ]
        covered.append([abs(fit.coef_[0] - 0.5) < 1.96 * fit.standard_errors()[0] for fit in fits])
    clustered, plain = np.mean(covered, axis=0)
    assert abs(clustered - 0.95) < 0.038 and plain < 0.8  # three Monte Carlo errors


def test_collinear_columns_get_no_robust_error():
    with pytest.warns(ordlib.CollinearityWarning):
        model = fit_formula("y ~ trt + day + I(2 * day)", KOCH, robust=True)
    errors = model.standard_errors()
    assert np.isnan(errors[1:3]).all()
    assert_allclose(errors[0], R["robust"]["std_error"][0], rtol=1e-5)
