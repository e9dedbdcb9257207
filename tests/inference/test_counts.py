"""A table of counts equals its repeated rows, and weights that are no counts give no errors."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from ordlib import (
    MissingDataWarning,
    ProportionalOdds,
    datasets,
    fit_formula,
    inference,
    metrics,
    plots,
)
from ordlib.study.weighted import commonest, quantiles
from tests.helpers import draw

X, y = draw(n=150)
y[::3] = np.arange(50) % 4  # Every level occurs at the far ends too.
# The rows that stand for nobody have the first category, and the widest values.
COUNTS = pd.DataFrame(X, columns=list("xzo")).assign(
    y=y,
    arm=np.resize(list("bcd"), 150),
    n=np.exp(1 - 0.8 * np.clip(X[:, 2] + X[:, 0], -1.5, 1.5)).astype(int),
)
COUNTS.loc[COUNTS["arm"] == "d", "n"] *= 3
COUNTS.loc[:2, ["x", "arm", "n"]] = 9, "a", 0
REPEATED = COUNTS.loc[COUNTS.index.repeat(COUNTS["n"])].drop(columns="n")


def both(formula, **options):
    counted = fit_formula(formula, COUNTS, weights="n", **options)
    return (counted, COUNTS), (fit_formula(formula, REPEATED, **options), REPEATED)


@pytest.mark.parametrize(
    "term",
    [
        "center(x)",
        "scale(x)",
        "scale(x, center=False, ddof=0)",
        "standardize(x)",
        "poly(x, 3)",
        "bs(x, df=6)",
        "bs(x, 3, None, 1, lower_bound=-1, extrapolation='clip')",
        "bs(x, df=5, lower_bound=-1, extrapolation='extend')",
        "bs(x, knots=[0.5])",
        "cr(x, df=4, constraints='center')",
        "cc(x, df=3, constraints='center')",
        "poly(scale(x), 2):center(z)",
        "arm * center(x)",
    ],
)
def test_a_transform_learns_from_the_counts(term):
    (counted, _), (repeated, _) = both(f"y ~ {term}")
    assert_allclose(counted.design_matrix(REPEATED), repeated.design_matrix(REPEATED), atol=1e-9)
    assert_allclose(counted.summary().coefficients, repeated.summary().coefficients, 1e-5, 1e-9)


@pytest.mark.filterwarnings("ignore::ordlib.MissingDataWarning")
def test_incomplete_rows_count_as_drawn_in_their_stratum():
    counts = COUNTS.assign(z=COUNTS["z"].mask(COUNTS.index % 7 == 0))
    repeated = counts.loc[counts.index.repeat(counts["n"])]
    counted = fit_formula("y ~ x + z", counts, weights="n", strata="arm")
    expected = fit_formula("y ~ x + z", repeated, strata="arm")
    assert_allclose(counted.summary().coefficients, expected.summary().coefficients, 1e-6)


def test_a_billion_rows_are_never_repeated():
    model = fit_formula("y ~ center(x) + bs(z, df=5)", COUNTS.eval("n = n * 10**7"), weights="n")
    assert_allclose(model.design_matrix(REPEATED)["center(x)"].mean(), 0, atol=1e-9)


def test_sampling_weights_centre_on_the_population():
    model = fit_formula("y ~ center(x)", COUNTS.eval("w = n / 7.3"), sampling_weights="w")
    assert_allclose(model.design_matrix(REPEATED).mean(), 0, atol=1e-12)


@pytest.mark.parametrize(
    "question",
    [
        inference.marginal_effects,
        inference.term_tests,
        inference.parallel_tests,
        lambda model, rows: inference.adjusted_predictions(model, rows, "arm"),
        lambda model, rows: model.score(rows),
        metrics.neg_log_loss,
    ],
)
def test_a_question_gets_the_same_answer(question):
    assert_allclose(*(question(*each) for each in both("y ~ scale(x) + arm")), 1e-5, 1e-9)


@pytest.mark.parametrize(
    "draw_on",
    [
        lambda model, rows, ax: plots.probabilities(model, rows, "z", ax=ax),
        lambda model, rows, ax: plots.probabilities(model, rows, "x", by="z", ax=ax),
        lambda model, rows, ax: plots.calibration(model, rows, ax=ax),
        lambda model, rows, ax: plots.calibration(model, rows, by="x", ax=ax),
    ],
)
def test_a_picture_is_the_same(draw_on):
    ours, theirs = (draw_on(*each, Figure().subplots()) for each in both("y ~ x + z + arm"))
    assert ours.get_title("left") == theirs.get_title("left")
    for one, other in zip(ours.lines, theirs.lines, strict=True):
        assert_allclose(one.get_xydata(), other.get_xydata(), 1e-6)


def test_an_array_fit_is_drawn_with_the_weights_given():
    model = ProportionalOdds().fit(COUNTS[["x", "z"]], y, COUNTS["n"])
    ax = plots.probabilities(model, COUNTS, "z", sample_weight=COUNTS["n"], ax=Figure().subplots())
    assert f"x = {REPEATED['x'].median():.6g}" in ax.get_title("left")


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 9)), min_size=1), st.floats(0, 1))
def test_quantiles_are_those_of_the_repeated_values(pairs, share):
    values, counts = np.transpose(pairs)
    right = np.quantile(values.repeat(counts), share)
    assert_allclose(quantiles(values, share, counts), right, atol=1e-9)


@pytest.mark.parametrize("unit", [1e-9, 0.5, 1234.567])
def test_weights_that_are_no_counts_give_estimates_and_no_errors(unit):
    table, whole = COUNTS.assign(w=COUNTS["n"] * unit), fit_formula("y ~ x", REPEATED)
    for model in (
        ProportionalOdds().fit(table[["x"]], y, table["w"]),
        fit_formula("y ~ x", table, weights="w"),
        fit_formula("y ~ x", table, weights="w", robust=True),
    ):
        assert_allclose(model.predict_proba(table[["x"]]), whole.predict_proba(table), atol=1e-6)
        assert model.summary().coefficients["std_error"].isna().all()
        assert np.isnan(model.summary().aic)
        for question in (type(model).standard_errors, inference.odds_ratios):
            with pytest.raises(ValueError, match=r"fit_formula\(..., sampling_weights=\)"):
                question(model)
    with pytest.raises(ValueError, match="not whole numbers.*random intercepts"):
        fit_formula("y ~ x + (1 | arm)", table, weights="w")


def test_the_commonest_value_of_a_column_of_objects():
    column = pd.Series(["a", "b", "b"], index=[5, 5, 9], dtype=object)
    assert commonest(column, np.array([3, 1, 1])) == "a"


def test_a_dot_leaves_out_a_column_that_is_given_as_the_weights():
    tonsils = datasets.load_tonsil()
    model = fit_formula("size ~ .", tonsils, weights=tonsils["count"])
    assert model.formula == "size ~ carrier" and model.weights == "count"


def test_weights_named_after_a_column_do_not_hide_its_gaps():
    election = datasets.load_anes96()
    election["age"] = election["age"].mask(election.index < 5)
    weights = election.groupby("educ")["age"].transform("count")
    with pytest.warns(MissingDataWarning, match="Dropped 5 of 944"):
        model = fit_formula("PID ~ age", election, weights=weights)
    assert model.summary().n_observations == weights[5:].sum()
