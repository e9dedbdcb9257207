"""Ask one simulated study for every test and interval, and see which miss the truth."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.settings import SLOPE, Setting
from ordlib import OrdlibWarning, fit_formula, inference

_PROFILED = 4  # one run in so many, since a profile takes dozens of refits


class Answer(NamedTuple):
    question: str
    df: int  # of a test, and 0 for an interval
    given: bool  # whether there was a number at all
    quiet: bool  # and whether it came with no warning and no reason
    missed: bool


class Said(NamedTuple):
    value: Any
    quiet: bool

    def then(self, question: Callable[[Any], Any]) -> "Said":
        """A warning about the fit also covers whatever is asked of it."""
        if self.value is None:
            return self
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", OrdlibWarning)
            try:
                value = question(self.value)
            except ValueError:
                return Said(None, False)
        return Said(value, self.quiet and not caught)

    def test(self, question: str, key: Any, df: int) -> Answer:
        row = self.value.loc[key] if self.value is not None and key in self.value.index else {}
        given = np.isfinite(p_value := row.get("p_value", np.nan))
        return Answer(
            question, df, given, given and self.quiet and not row.get("reason"), p_value < 0.05
        )

    def interval(self, question: str, key: Any, truth: float) -> Answer:
        row = self.value.loc[key] if self.value is not None and key in self.value.index else {}
        lower, upper = row.get("lower", np.nan), row.get("upper", np.nan)
        given = np.isfinite(lower + upper)
        return Answer(question, 0, given, given and self.quiet, not lower <= truth <= upper)


def _as_table(test: Any) -> pd.DataFrame:
    return pd.DataFrame({"p_value": [test[2] if test else np.nan]})


def ask(setting: Setting, seed: tuple[int, ...]) -> list[Answer]:
    table = setting.draw(np.random.default_rng(seed))

    @cache
    def fit(terms: str = "x + t + f", outcome: str = "y", **changed: Any) -> Said:
        formula = setting.formula(terms).replace("y ~", f"{outcome} ~")
        options = setting.options | changed
        return Said(table, True).then(lambda rows: fit_formula(formula, rows, **options))

    answers = [*_tests(setting, table, fit), *_intervals(setting, table, fit())]
    if (
        not seed[-1] % _PROFILED
        and not set(setting.options) - {"nominal", "scale"}
        and not setting.factor
    ):
        profile = fit().then(lambda model: inference.profile_intervals(model, table))
        answers.append(profile.interval("profile_intervals", "x", SLOPE))
    return answers


def _tests(setting: Setting, table: pd.DataFrame, fit: Callable[..., Said]) -> Iterator[Answer]:
    model, options, steps = fit(), setting.options, setting.levels - 2
    widths = {"t": steps + 1 if "nominal" in options else 1} | ({"f": 4} if setting.factor else {})
    terms = model.then(lambda m: inference.term_tests(m, table))
    for term, df in widths.items():
        yield terms.test(f"term_tests: {term}", term, df)
    if "scale" in options:
        yield terms.test("term_tests: log_scale", "log_scale:t", 1)
    null = fit(outcome="noise").then(lambda m: _as_table(m.summary().null_test))
    yield null.test("null_test", 0, 1 + sum(widths.values()) + ("scale" in options))

    is_likelihood = not set(options) - {"nominal", "scale"}
    if is_likelihood:
        smaller = fit("x + t") if setting.factor else fit("x", nominal=None)
        ratio = model.then(lambda m: _as_table(inference.likelihood_ratio_test(smaller.value, m)))
        yield ratio.test("likelihood_ratio_test", 0, list(widths.values())[-1])
    if is_likelihood and not (setting.sd or options or setting.factor):
        paired = Said(table.assign(g=table.index // 5), True)
        mixed = paired.then(
            lambda rows: fit_formula(setting.formula() + " + (1 | g)", rows, n_nodes=3)
        )
        ratio = mixed.then(lambda m: _as_table(inference.likelihood_ratio_test(model.value, m)))
        yield ratio.test("likelihood_ratio_test: a variance", 0, 1)

    if setting.sd:
        return
    shared = {"x": 1} | {term: df for term, df in widths.items() if term != options.get("nominal")}
    parallel = model.then(lambda m: inference.parallel_tests(m, table))
    for term, df in shared.items():
        yield parallel.test(f"parallel_tests: {term}", term, df * steps)
    if not options:
        brant = model.then(lambda m: inference.brant_test(m, table))
        for term, df in (shared | {"overall": sum(shared.values())}).items():
            yield brant.test(f"brant_test: {term}", term, df * steps)


def _intervals(setting: Setting, table: pd.DataFrame, model: Said) -> Iterator[Answer]:
    """Those that concern a level take the highest, which is the rarest of a skewed outcome."""
    top, options = setting.levels - 1, setting.options
    last_cut = f"{top - 1}|{top}"
    summary = model.then(lambda m: m.summary())
    coefficients = summary.then(lambda s: s.coefficients)
    yield coefficients.interval("summary: x", "x", SLOPE)
    yield coefficients.interval("summary: t", f"t[{last_cut}]" if "nominal" in options else "t", 0)
    if "scale" in options:
        yield coefficients.interval("summary: log_scale", "log_scale:t", 0)
    else:
        yield model.then(inference.odds_ratios).interval("odds_ratios", "x", np.exp(SLOPE))
    yield summary.then(lambda s: s.thresholds).interval(
        "summary: threshold", last_cut, setting.cuts[-1]
    )
    rows = (
        [{"x": 1.0, "f": "b"}, {"x": 0.0, "f": "c"}] if setting.factor else [{"x": 1.0}, {"x": 0.0}]
    )
    yield model.then(lambda m: inference.contrast(m, *rows)).interval("contrast", "a - b", SLOPE)
    if not (options or setting.sd):
        by_cut = model.then(lambda m: inference.coefficients_by_cut(m, table))
        yield by_cut.interval("coefficients_by_cut", ("x", last_cut), SLOPE)

    low, high = setting.shares([0, 1])
    own = model.then(lambda m: inference.predicted_probabilities(m, rows[0] | {"t": True}))
    yield own.interval("predicted_probabilities", (0, top), high[top])
    yield own.interval("predicted_probabilities: a middle level", (0, top - 1), high[top - 1])

    def adjusted(**how: Any) -> Said:
        return model.then(lambda m: inference.adjusted_predictions(m, table, {"x": [0, 1]}, **how))

    yield adjusted(what="exceedance").interval("adjusted_predictions", (1, top), high[top])
    change = adjusted(difference=True)
    yield change.interval("adjusted_predictions: difference", (1, top), high[top] - low[top])
    yield adjusted(what="mean").interval("adjusted_predictions: mean", 1, high @ np.arange(top + 1))

    step, weight = 1e-5, table["w"] if "sampling_weights" in options else None
    rise = setting.shares(table["x"] + step) - setting.shares(table["x"] - step)
    slopes = np.average(rise, 0, weight) / (2 * step)
    effects = model.then(lambda m: inference.marginal_effects(m, table))
    yield effects.interval("marginal_effects: x", ("x", top), slopes[top])
    yield effects.interval("marginal_effects: a middle level", ("x", top - 1), slopes[top - 1])
    yield effects.interval("marginal_effects: t", ("t: True vs False", top), 0)
