"""Within its role, the way in which a column is stored never changes an answer."""

import datetime
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ordlib import OrdlibWarning, fit_formula, inference

LONG = 76_561_197_960_265_728  # its neighbours are one float


def recoded(values, dtype=None):
    return lambda codes: pd.Series(np.array(values, object)[codes], dtype=dtype).infer_objects()


# Each stores the codes 0, 1, 2, … as values in the same order.
COUNT = range(120)
LABELS = {
    "int": recoded(COUNT),
    "int8": recoded(COUNT, "int8"),
    "float32": recoded([0.1 * (k + 1) for k in COUNT], "float32"),
    "text": recoded([f"k{k:03}" for k in COUNT]),
    "nullable text": recoded([f"k{k:03}" for k in COUNT], "string"),
    "nullable int": recoded(COUNT, "Int64"),
    "long": recoded([LONG + k for k in COUNT]),
    "nullable long": recoded([LONG + k for k in COUNT], "Int64"),
}
TRUTHS = {"bool": recoded([False, True]), "nullable bool": recoded([False, True], "boolean")}
NUMBERS = ["int64", "int8", "float32", "Int64", "Float32", "object", "int64[pyarrow]"]
TABLES = {
    "pandas": lambda table: table,
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "pandas on arrow": lambda table: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
}
FITS = {
    "plain": ("{f} + {b} + x", {}),
    "interaction": ("{f} * x + {b}", {}),
    "nominal": ("{f} + x", {"nominal": "{b}"}),
    "scale": ("{b} + x", {"scale": "{f}"}),
    "survey": ("{f} + {b} + x", {"cluster": "g", "strata": "s", "sampling_weights": "w"}),
    "mixed": ("{f} + {b} + x + (1 | g)", {"n_nodes": 3}),
}


def codes(seed):
    rng, n = np.random.default_rng(seed), 360
    columns = {"f": 3, "b": 2, "x": 9, "w": 2}
    table = pd.DataFrame({name: rng.integers(0, k, n) for name, k in columns.items()})
    table = table.assign(g=np.arange(n) % 120, s=np.arange(n) % 2, w=table["w"] + 1)
    score = (table["f"] == 1) + 0.5 * table["b"] + 0.2 * table["x"] + rng.logistic(size=n)
    return table.assign(y=np.digitize(score + rng.normal(size=120)[table["g"]], [0.5, 2]))


def fit(kind, table, f="C(f)", b="C(b)"):
    terms, options = FITS[kind]
    options = {k: v.format(f=f, b=b) if isinstance(v, str) else v for k, v in options.items()}
    return fit_formula("y ~ " + terms.format(f=f, b=b), table, **options)


def answers(model, table, f):
    """`f` lists that factor's values, as a user would type them."""
    asked = {
        "summary": lambda: model.summary().coefficients,
        "probabilities": lambda: model.predict_proba(table),
        "score": lambda: model.score(table),
        "intervals": lambda: inference.predicted_probabilities(model, table),
        "effects": lambda: inference.marginal_effects(model, table),
        "means": lambda: inference.adjusted_predictions(model, table, "f", what="mean"),
        "held": lambda: inference.adjusted_predictions(model, table, "x", at={"f": f[1]}),
        "contrast": lambda: inference.contrast(model, {"f": f[2], "x": 3}, {"f": f[0], "x": 3}),
        "odds": lambda: inference.odds_ratios(model),
        "terms": lambda: inference.term_tests(model, table),
        "parallel": lambda: inference.parallel_tests(model, table),
        "brant": lambda: inference.brant_test(model, table),
    }
    if model.formula.endswith("+ x") and not (model.nominal or isinstance(model.scale, str)):
        asked["profile"] = lambda: inference.profile_intervals(model, table)
    found = {}
    for name, question in asked.items():
        try:
            answer = question()
        except ValueError:  # refused for this kind of fit, and then so for every storage
            continue
        found[name] = answer.select_dtypes("number") if hasattr(answer, "columns") else answer
    return found


@cache
def plainest(kind, seed):
    return answers(fit(kind, codes(seed)), codes(seed), [0, 1, 2])


@pytest.mark.parametrize("kind", FITS)
@settings(max_examples=4)
@given(st.randoms(use_true_random=True))
def test_storage_changes_no_answer(kind, random):
    stored = codes(seed := random.choice([1, 2]))
    ways = {"f": LABELS, "g": LABELS, "s": LABELS | TRUTHS, "b": LABELS | TRUTHS}
    for name, options in ways.items():
        stored[name] = options[random.choice(list(options))](stored[name])
    stored = stored.astype({name: random.choice(NUMBERS) for name in "xwy"})
    typed = {
        name: [round(v, 6) if type(v) is float else v for v in stored[name].tolist()]
        for name in stored
    }
    categorical = [name for name in "fbgswy" if random.random() < 0.5]
    stored = stored.astype(dict.fromkeys(categorical, "category"))
    library = random.choice(list(TABLES))
    table = TABLES[library](stored)

    bare = {
        n: n for n in "fb" if n in categorical and library != "polars" or type(typed[n][0]) is str
    }
    model, f = fit(kind, table, **bare), sorted(set(typed["f"]))
    expected = plainest(kind, seed)
    assert len(expected) >= 8
    for rows in (table, typed):
        found = answers(model, rows, f)
        assert found.keys() == expected.keys()
        for name, answer in expected.items():
            assert_allclose(np.asarray(found[name]), answer, rtol=1e-5, atol=1e-8, err_msg=name)

    # An average is that of predict_proba, over the population and with the fit's weights.
    new, weight = (
        {k: v for k, v in typed.items() if k != "g"},
        typed["w"] if kind == "survey" else None,
    )
    shares = [np.average(model.predict_proba(new | {"f": v}), 0, weight) for v in f]
    assert_allclose(found["means"]["estimate"], np.dot(shares, [0, 1, 2]), rtol=1e-6)
    effect = found["effects"].loc[[key for key, _ in found["effects"].index if key[0] == "f"][-1]]
    assert_allclose(effect["estimate"], shares[2] - shares[0], atol=1e-7)


def test_a_categorical_of_integers_is_contrasted_by_its_coefficient():
    table = codes(1).assign(f=lambda t: pd.Categorical(t["f"] + 1))
    model = fit_formula("y ~ f + x", table)
    assert_allclose(inference.contrast(model, {"f": 3}, {"f": 1})["estimate"], model.coef_[1])


def test_new_rows_take_the_part_that_a_column_had_in_the_fit():
    table = codes(1)
    grades = pd.Categorical.from_codes(table["f"], ["low", "mid", "high"], ordered=True)
    model = fit_formula("y ~ I(1.0 * (grade > 'low')) + x + I(b + s)", table.assign(grade=grades))
    new = table.astype({"x": "category", "b": bool, "s": bool}).assign(grade=list(grades))
    by_hand = np.column_stack([table["f"] > 0, table["x"], table["b"] + table["s"]])
    assert_allclose(model.design_matrix(new), by_hand)
    with pytest.raises(ValueError, match="'x' holds text"):
        model.predict(new.assign(x="3"))


@pytest.mark.parametrize("library", TABLES)
@pytest.mark.parametrize("term", ["(1 | g)", "(1 | g:b)", "C(f)"])
def test_long_ids_beside_a_null_stay_apart(library, term):
    table = codes(1)
    long = table.assign(
        **{n: LABELS["nullable long"](table[n]).mask(table.index == 0) for n in "fg"}
    )
    with pytest.warns(OrdlibWarning, match="Dropped 1 of"):
        model = fit_formula(f"y ~ x + {term}", stored := TABLES[library](long))
    plain = fit_formula(f"y ~ x + {term}", table[1:])
    assert_allclose(model.loglik_, plain.loglik_)
    assert_allclose(model.predict_proba(stored[1:]), plain.predict_proba(table[1:]), atol=1e-6)


@pytest.mark.parametrize("term", ["(1 | g)", "C(g)"])
def test_ids_that_floats_have_merged_are_refused(term):
    table = codes(1).assign(g=lambda t: (LONG + t["g"]).astype(float))
    with pytest.raises(ValueError, match="too few digits"):
        fit_formula(f"y ~ x + {term}", table)


def test_groups_match_by_value_in_every_part_of_a_factor():
    table = codes(1)
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(g) for g in table["g"]]
    model = fit_formula("y ~ x + (1 | g:b)", table.assign(g=pd.to_datetime(days)))
    expected = fit_formula("y ~ x + (1 | g:b)", table).predict_latent(table)
    assert_allclose(model.predict_latent(table.assign(g=days, b=table["b"] > 0)), expected)
    with pytest.raises(ValueError, match="none would be recognised"):
        model.predict(table.assign(g=days, b=table["b"].astype(str)))


@pytest.mark.parametrize("library", TABLES)
@pytest.mark.parametrize("categorical", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "Int64", "object", "int64[pyarrow]", "boolean"])
def test_new_rows_are_weighed_alike_however_their_weights_are_stored(library, categorical, dtype):
    table = codes(1)
    model = fit_formula("y ~ x", table, weights="w")
    counts = (table["w"] - 1).astype("Int64").mask(table.index == 0)
    stored = counts.astype(dtype).astype("category" if categorical else dtype)
    rows = TABLES[library](table.assign(w=stored))
    errors = abs(model.predict(table) - table["y"])
    assert_allclose(model.score(rows), -np.average(errors, weights=counts.fillna(0).astype(int)))


@pytest.mark.parametrize("library", TABLES)
@pytest.mark.parametrize("dtype", ["int64", "float32", "Int64", "int64[pyarrow]", "category"])
def test_a_column_given_as_the_weights_counts_as_its_name(library, dtype):
    table = codes(1)
    rows = TABLES[library](table.astype({"w": dtype}))
    model = fit_formula("y ~ x", rows, weights=rows["w"])
    errors = abs(model.predict(table) - table["y"])
    assert_allclose(model.score(table), -np.average(errors, weights=table["w"]))
