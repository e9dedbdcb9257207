from itertools import combinations, pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

from ordlib import AllThreshold, ProportionalOdds, datasets, fit_formula, plots
from tests.helpers import draw, read_case
from tests.reference.inference.tables import table

BASE = read_case("user-cases", "base")


def blank():
    return Figure().subplots()


def texts(labels):
    return [label.get_text() for label in labels]


@pytest.mark.parametrize("kind", ["formula", "frame", "array"])
def test_the_curves_are_the_models_probabilities(kind):
    X = BASE[["x"]].to_numpy() if kind == "array" else BASE[["x"]]
    model = (
        fit_formula("y ~ x", BASE) if kind == "formula" else ProportionalOdds().fit(X, BASE["y"])
    )
    x, p = (
        plots.probabilities(model, X, 0 if kind == "array" else "x", ax=blank()).lines[0].get_data()
    )
    assert_allclose(p, 1 / (1 + np.exp(0.91111445 * x + 1.17128167)), rtol=1e-6)


def test_forest_scores_and_cuts_show_the_fit():
    model = fit_formula("y ~ x", BASE)
    assert_allclose(plots.odds_ratios(model, ax=blank()).lines[0].get_xdata(), 2.48709, rtol=1e-5)
    lines = plots.scores(model, BASE, BASE["y"], ax=blank()).lines
    assert_allclose([line.get_xdata()[0] for line in lines], model.thresholds_)
    dots = plots.scores(model, BASE, BASE["y"], BASE["y"], ax=blank()).collections[0]
    assert_allclose(dots.get_sizes(), 30 * BASE["y"])
    first_cut = plots.proportional_odds(model, BASE, BASE["y"], ax=blank()).lines[0].get_xdata()
    assert_allclose(first_cut, np.exp(ProportionalOdds().fit(BASE[["x"]], BASE["y"] > 1).coef_))


def test_users_text_is_not_typeset():
    broken = [r"$\frac{$", "_low", "$5 to $10", "top"]
    rows = pd.DataFrame({"y": np.array(broken)[BASE["y"].astype(int) - 1], "$a^$": BASE["x"]})
    rows["g"] = BASE["g"].replace("b", "$_$")
    model = fit_formula("y ~ `$a^$` + g", rows, classes=broken)
    for plot, arguments in [
        (plots.odds_ratios, ()),
        (plots.scores, (rows, rows["y"])),
        (plots.proportional_odds, (rows, rows["y"])),
        (plots.probabilities, (rows, "g")),
        (plots.probabilities, (rows, "$a^$")),
    ]:
        ax = blank()
        assert plot(model, *arguments, ax=ax) is ax
        ax.figure.draw_without_rendering()  # broken mathematics would raise here
    assert [text.get_text().replace(r"\$", "$") for text in ax.get_legend().get_texts()] == broken


@pytest.mark.filterwarnings("ignore::ordlib.MissingDataWarning")
def test_a_frame_may_have_other_columns_and_missing_values():
    model = ProportionalOdds().fit(BASE[["x"]], BASE["y"])
    x = (
        plots.probabilities(model, BASE.mask(BASE["x"].max() == BASE), "x", ax=blank())
        .lines[0]
        .get_xdata()
    )
    assert x.max() == BASE["x"].drop_duplicates().nlargest(2).iloc[1]


def test_calibration_shows_the_misfit():
    rows = table("wvs")
    model = fit_formula("y ~ religion + degree + country + age + gender", rows)
    ax = plots.calibration(model, rows, by="country", ax=blank())
    assert texts(ax.get_xticklabels())[1] == "Norway"
    fitted, observed = ax.containers[2].datavalues[1], ax.lines[2].get_ydata()[1]
    assert_allclose([fitted, observed], [0.113, 0.032], atol=5e-4)
    norway = rows[rows["country"] == "Norway"]
    wilson = stats.binomtest(round(observed * len(norway)), len(norway)).proportion_ci(
        0.95, "wilson"
    )
    assert_allclose(ax.collections[2].get_segments()[1][:, 1], wilson)
    assert [len(bars) for bars in plots.calibration(model, rows, ax=blank()).containers] == [5] * 3


@pytest.mark.parametrize(("cluster", "least", "most"), [("g", 0.93, 0.99), (None, 0, 0.8)])
def test_the_intervals_of_calibration_cover_with_clusters(cluster, least, most):
    """Twenty arms of 12 clusters each, in which half of the rows are at the lower level."""
    rng, covered = np.random.default_rng(0), []
    rows = pd.DataFrame({"g": np.arange(240).repeat(20)})
    rows["arm"] = (rows["g"] // 12).astype("category")
    for _ in range(10):
        rows["y"] = rng.normal(size=240)[rows["g"]] + rng.logistic(size=len(rows)) > 0
        model = fit_formula("y ~ 1", rows, cluster=cluster)
        ax = plots.calibration(model, rows, by="arm", ax=blank())
        covered += [low < 0.5 < high for (_, low), (_, high) in ax.collections[0].get_segments()]
    assert least < np.mean(covered) < most


def test_calibration_gives_each_of_49_points_its_own_place():
    rows = datasets.load_anes96()
    ax = plots.calibration(fit_formula("PID ~ selfLR + age", rows), rows, by="selfLR", ax=blank())
    places = np.sort(np.concatenate([line.get_xdata() for line in ax.lines]))
    assert len(places) == 49 and np.diff(places).min() > 0.09
    observed = pd.crosstab(rows["PID"], rows["selfLR"], normalize="columns")
    assert_allclose([line.get_ydata() for line in ax.lines], observed)


def survey(n_regions, name="Region {}", n_levels=5):
    rng, n = np.random.default_rng(0), 40 * n_regions + 400
    rows = pd.DataFrame({"age": rng.uniform(18, 80, n), "sex": rng.choice(["F", "M"], n)})
    regions = [name.format(i % n_regions) for i in range(n)]
    return rows.assign(region=regions, y=rng.integers(n_levels, size=n))


@pytest.mark.parametrize(
    ("n_regions", "name"),
    [(7, "Mecklenburg-Vorpommern{}"), (16, "The Western Highlands and Islands {}"), (50, "R{}")],
)
def test_many_or_long_categories_get_a_row_each(n_regions, name):
    rows = survey(n_regions, name)
    model = fit_formula("y ~ region", rows)
    predicted = model.predict_proba({"region": sorted(set(rows["region"]))})[:, 0]
    points = plots.probabilities(model, rows, "region")
    bars = plots.calibration(model, rows, by="region")
    assert_allclose(points.lines[0].get_xdata(), predicted)
    assert_allclose(bars.containers[0].datavalues, predicted)
    for ax in (points, bars):
        ax.figure.draw_without_rendering()
        boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
        plt.close(ax.figure)
        assert len(boxes) == n_regions and not any(a.overlaps(b) for a, b in pairwise(boxes))


def test_too_many_categories_are_refused_before_a_figure_opens():
    rows, before = survey(61), plt.get_fignums()
    model = fit_formula("y ~ region", rows)
    with pytest.raises(ValueError, match="'region' has 61 categories.*Merge"):
        plots.probabilities(model, rows, "region")
    with pytest.raises(ValueError, match="'region' has 61 categories.*Merge"):
        plots.calibration(model, rows, by="region")
    assert plt.get_fignums() == before


@pytest.mark.parametrize(
    ("n_levels", "predictor", "by", "n_lines"),
    [
        (11, "age", None, 11),
        (6, "age", "sex", 12),
        (11, "age", "sex", 2),
        (6, "region", "sex", 12),
        (13, "region", "sex", 2),
    ],
)
def test_more_than_12_curves_give_way_to_the_mean(n_levels, predictor, by, n_lines):
    rows = survey(3, n_levels=n_levels)
    model = fit_formula("y ~ bs(age, df=4) * sex + region", rows)
    ax = plots.probabilities(model, rows, predictor, by=by, ax=blank())
    assert len(ax.lines) == n_lines and ax.get_ylabel().startswith("mean") == (n_lines == 2)


@pytest.mark.parametrize(
    ("terms", "options", "last"),
    [
        ("C(g, contr.treatment('c'))", {}, "g: b vs c"),
        ("g * x", {}, "(g: c vs a) × x"),
        ("g * time", {}, "(g: c vs a) × (time: [9:x] vs 12:00)"),
        ("g + x + x:C(g, contr.treatment('c'))", {}, "x × (g: b vs c)"),
        ("g + g:x", {}, "g[c] × x"),
        ("C(g, contr.sum)", {}, "C(g, contr.sum)[S.b]"),
        ("x", {"nominal": "time"}, "time: [9:x] vs 12:00 [3.0|4.0]"),
    ],
)
def test_a_forest_names_the_reference(terms, options, last):
    rows = BASE.assign(time=["12:00", "[9:x]"] * 40)
    ax = plots.odds_ratios(fit_formula(f"y ~ {terms}", rows, **options), ax=blank())
    assert texts(ax.get_yticklabels())[-1] == last


def test_a_forest_can_show_a_step():
    model = fit_formula("y ~ x + g", BASE)
    ax = plots.odds_ratios(model, per={"x": 2.5}, ax=blank())
    assert_allclose(ax.lines[0].get_xdata(), np.exp(model.coef_ * [2.5, 1, 1]))
    assert texts(ax.get_yticklabels()) == ["x, per 2.5", "g: b vs a", "g: c vs a"]


def test_curves_by_a_second_column_say_what_is_held():
    rows = BASE.assign(k=np.arange(80) % 5)
    model = fit_formula("y ~ x + g + k", rows)
    ax = plots.probabilities(model, rows, "x", by="g", ax=blank())
    x, p = ax.lines[4].get_data()
    assert_allclose(p, model.predict_proba({"x": x, "g": "b", "k": 2})[:, 0])
    assert ax.get_title("left") == "Held: k = 2"


STATES = [
    "Death",
    "Hospitalised, on invasive mechanical ventilation or extracorporeal membrane oxygenation",
    "Hospitalised, on non-invasive ventilation or high-flow oxygen",
    "Hospitalised, requiring supplemental oxygen",
    "Hospitalised, not requiring supplemental oxygen",
    "Not hospitalised, with limitation on activities",
    "Not hospitalised, no limitations on activities",
]
VISITS, ARMS = ["Day 1", "Day 7", "Day 14", "Day 28"], ["Placebo", "Remdesivir and baricitinib"]


def trial():
    rng = np.random.default_rng(0)
    patient, visit = np.divmod(np.arange(600), 4)
    arm = patient % 2
    score = visit * (0.5 + 0.4 * arm) + rng.normal(size=150)[patient] + rng.logistic(size=600)
    state = np.digitize(score, [-2.5, -1.2, 0, 1, 2, 3])
    columns = {"y": (state, STATES), "time": (visit, VISITS), "treatment": (arm, ARMS)}
    rows = pd.DataFrame({name: pd.Categorical.from_codes(*pair) for name, pair in columns.items()})
    return rows.assign(y=rows["y"].cat.as_ordered(), patient=patient)


def test_time_by_treatment_is_a_bar_for_each_arm_at_each_visit():
    rows = trial()
    model = fit_formula("y ~ time * treatment + (1 | patient)", rows)
    ax = plots.probabilities(model, rows, "time", by="treatment")
    ax.figure.draw_without_rendering()
    plt.close(ax.figure)
    cells = pd.DataFrame({"time": np.repeat(VISITS, 2), "treatment": ARMS * 4})
    expected = model.level_probabilities(cells)
    ends = [[bar.get_x() + bar.get_width() for bar in bars] for bars in ax.containers]
    assert_allclose(np.transpose(ends), expected.cumsum(axis=1), atol=1e-6)
    assert ax.get_title("left") == "Averaged over the random intercepts"

    arms, visits = ax.get_yticklabels(), ax.child_axes[0].get_yticklabels()
    assert [text.replace("\n", " ") for text in texts(arms)] == ARMS * 4
    assert texts(visits) == VISITS
    for text, state in zip(texts(ax.get_legend().get_texts()), STATES, strict=True):
        assert text.replace("-\n", "-").split() == state.split()
    boxes = [part.get_window_extent() for part in [*arms, *visits, ax, ax.get_legend()]]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.figure.bbox.count_contains(box.corners()) == 4 for box in boxes)


@pytest.mark.parametrize("name", ["cognitive_behavioural_therapy", STATES[1]])
def test_a_legend_breaks_no_word(name):
    rows = BASE.assign(g=BASE["g"].replace("b", name))
    ax = plots.probabilities(fit_formula("y ~ x + g", rows), rows, "x", by="g", ax=blank())
    words = " ".join(texts(ax.get_legend().get_texts())[4:]).split()
    assert name.split()[-1] in words
    assert set(words) <= {"g", "=", "a", "c", "…", *name.split()}


def test_many_levels_are_drawn_as_their_mean():
    rows = table("depression")
    model = fit_formula("y ~ bdi_pre + treatment", rows)
    x, mean = (
        plots.probabilities(model, rows, "bdi_pre", by="treatment", ax=blank()).lines[1].get_data()
    )
    assert_allclose(mean, model.predict_proba({"bdi_pre": x, "treatment": "TAU"}) @ model.classes_)
    assert len(plots.calibration(model, rows, by="treatment", ax=blank()).containers) == 5


@pytest.mark.parametrize(
    ("random", "options"), [("", {"nominal": "trt", "scale": "day"}), (" + (1 | id)", {})]
)
def test_every_kind_of_fit_can_be_drawn(random, options):
    rows = table("koch")
    model = fit_formula(f"y ~ trt + day{random}", rows, **options)
    x, p = plots.probabilities(model, rows, "day", at={"trt": 1}, ax=blank()).lines[0].get_data()
    assert_allclose(p, model.predict_proba({"day": x, "trt": 1})[:, 0])
    assert len(plots.scores(model, rows, ax=blank()).lines) == (2 if random else 0)
    assert plots.calibration(model, rows, by="day", ax=blank()).collections


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame])
def test_regions_draws_a_frame_with_words_as_it_does_an_array_with_ranks(form):
    X, rank = draw(n=60, d=2, levels=3)
    words = ["_low", "$0_$", "$5 to $10"]
    y, frame = np.array(words)[rank], form({"$a_$": X[:, 0], "b": X[:, 1]})
    expected = plots.regions(ProportionalOdds().fit(X, rank), X, rank, ax=blank())
    found = plots.regions(ProportionalOdds(classes=words).fit(frame, y), frame, list(y), ax=blank())
    for ours, theirs in zip(found.lines, expected.lines, strict=True):
        assert_allclose(ours.get_xydata(), theirs.get_xydata())
    assert (found.collections[0].get_array() == expected.collections[0].get_array()).all()
    assert texts(found.get_legend().get_texts()) == [f"y = {word}" for word in words]
    found.figure.draw_without_rendering()


def test_regions_needs_two_columns():
    X, y = draw(d=3)
    with pytest.raises(ValueError, match="two columns"):
        plots.regions(ProportionalOdds().fit(X, y), X, y, ax=blank())


def test_the_labels_of_curves_stay_text():
    ax = blank()
    ax.axhline(0, label="drawn before")
    plots.curves([0, 1], {"_first": [0, 1], "$0_$": [1, 0], 3: [1, 1]}, ax=ax)
    assert texts(ax.get_legend().get_texts()) == ["drawn before", "_first", "$0_$", "3"]
    ax.figure.draw_without_rendering()


def test_calibration_names_a_model_without_probabilities():
    X, y = draw()
    with pytest.raises(ValueError, match="AllThreshold gives no probabilities"):
        plots.calibration(AllThreshold().fit(X, y), X, y, ax=blank())
