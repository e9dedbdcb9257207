import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from ordlib import ProportionalOdds, fit_formula, plots
from tests.helpers import read_case

BASE = read_case("user-cases", "base")


def blank():
    return Figure().subplots()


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
    table = pd.DataFrame({"y": np.array(broken)[BASE["y"].astype(int) - 1], "$a^$": BASE["x"]})
    table["g"] = BASE["g"].replace("b", "$_$")
    model = fit_formula("y ~ `$a^$` + g", table, classes=broken)
    for draw, arguments in [
        (plots.odds_ratios, ()),
        (plots.scores, (table, table["y"])),
        (plots.proportional_odds, (table, table["y"])),
        (plots.probabilities, (table, "g")),
        (plots.probabilities, (table, "$a^$")),
    ]:
        ax = blank()
        assert draw(model, *arguments, ax=ax) is ax
        ax.figure.draw_without_rendering()  # broken mathematics would raise here
    assert [text.get_text().replace(r"\$", "$") for text in ax.get_legend().get_texts()] == broken
