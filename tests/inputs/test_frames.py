"""polars, Arrow, and the places where scikit-learn sorts the levels."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate

import ordlib
from ordlib import ProportionalOdds, fit_formula, inference, metrics
from tests.helpers import draw

X, y = draw(levels=3)
LEVELS = ["low", "mid", "high"]
WORDS = pd.Series(pd.Categorical.from_codes(y, LEVELS, ordered=True))
TWO = pd.Series(pd.Categorical.from_codes(y // 2, ["low", "high"], ordered=True))
TABLE = pd.DataFrame(X, columns=["a", "b", "c"]).assign(g=np.where(X[:, 2] > 0, "u", "v"), y=WORDS)
POLARS = pl.DataFrame(TABLE.astype({"y": object}).to_dict("list")).cast({"y": pl.Enum(LEVELS)})
ARROW = pa.table(TABLE)


@pytest.mark.parametrize("table", [POLARS, ARROW], ids=["polars", "arrow"])
def test_names_are_kept_and_checked(table):
    model = ProportionalOdds().fit(table.select(["a", "b"]), table["y"])
    assert_allclose(model.coef_, ProportionalOdds().fit(X[:, :2], y).coef_)
    with pytest.raises(ValueError, match="same order"):
        model.predict(table.select(["b", "a"]))


@pytest.mark.parametrize(
    "table", [POLARS, POLARS.lazy(), ARROW, ARROW.to_pandas(types_mapper=pd.ArrowDtype)]
)
def test_formulas_take_any_frame(table):
    model, expected = fit_formula("y ~ a + g", table), fit_formula("y ~ a + g", TABLE)
    assert model.levels_.tolist() == LEVELS
    assert_allclose(model.level_probabilities(table), expected.level_probabilities(TABLE))
    assert_allclose(inference.term_tests(model, table), inference.term_tests(expected, TABLE))


@pytest.mark.parametrize(
    "labels",
    [
        pl.Series(TWO.tolist(), dtype=pl.Enum(["low", "high"])),
        pa.array(TWO),
        pa.chunked_array([pa.array(TWO)]),
        TWO.astype(pd.ArrowDtype(pa.array(TWO).type)),
    ],
)
def test_a_declared_order_is_kept(labels):
    assert_allclose(
        ProportionalOdds().fit(X, labels).coef_, ProportionalOdds().fit(X, y // 2).coef_
    )


def test_nulls_are_missing_values():
    table = POLARS.with_columns(pl.when(pl.col("a") < 2).then(pl.col("y", "g", "b")))
    with pytest.warns(ordlib.MissingDataWarning):
        model = fit_formula("y ~ b + g", table)
    assert_allclose(model.coef_, fit_formula("y ~ b + g", TABLE.query("a < 2")).coef_)


@pytest.mark.parametrize(
    ("scoring", "labels"),
    [("roc_auc", TWO), ("neg_log_loss", TWO), ("neg_log_loss", WORDS), ("roc_auc_ovr", WORDS)],
)
def test_a_scorer_of_probabilities_gives_words_what_it_gives_ranks(scoring, labels):
    options = {"scoring": scoring, "cv": KFold(2), "error_score": "raise"}
    expected = cross_val_score(ProportionalOdds(), X, labels.cat.codes, **options)
    assert_allclose(cross_val_score(ProportionalOdds(), X, labels, **options), expected)


@pytest.mark.parametrize("scoring", [None, "accuracy", metrics.neg_log_loss])
def test_sound_scorers_stay_quiet(scoring):
    with warnings.catch_warnings(action="error"):
        cross_validate(ProportionalOdds(), X, WORDS, scoring={"a": scoring} if scoring else None)


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize("several", [False, True])
def test_a_search_weights_our_scorers(routed, several):
    weight, folds = np.arange(200) % 4, list(KFold(2).split(X))
    expected = [
        metrics.quadratic_kappa(
            ProportionalOdds().fit(X[a], y[a], weight[a]), X[b], y[b], weight[b]
        )
        for a, b in folds
    ]
    scoring = {"score": metrics.quadratic_kappa, "loss": metrics.neg_log_loss}
    with sklearn.config_context(enable_metadata_routing=routed):
        model = (
            ProportionalOdds().set_fit_request(sample_weight=True) if routed else ProportionalOdds()
        )
        options = {"scoring": scoring if several else scoring["score"], "refit": "score"}
        search = GridSearchCV(model, {}, cv=folds, **options).fit(X, y, sample_weight=weight)
    assert_allclose(search.best_score_, np.mean(expected))


def test_another_classifiers_alphabetical_order_is_refused():
    plain = WORDS.astype(object)
    with pytest.raises(ValueError, match=r"pd.Categorical\(y, \["):
        metrics.quadratic_kappa(LogisticRegression().fit(X, plain), X, plain)
    letters = np.array(["a", "b", "c"])[y]
    metrics.quadratic_kappa(ProportionalOdds(classes=["a", "b", "c"]).fit(X, letters), X, letters)
