"""A fitted linear model as tables, for the terminal and for Jupyter."""

import textwrap
from html import escape
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ordlib._common import Array

_MOST_ROWS = 60


def critical_value(level: float) -> float:
    """How many standard errors a two-sided interval reaches on each side."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, as 0.95 does, not {level!r}.")
    return float(-special.ndtri((1 - level) / 2))


def cut_names(levels: Array) -> list[str]:
    return [f"{low}|{high}" for low, high in pairwise(levels)]


def wald_table(estimate: Array, std_error: Array, index: Any, level: float) -> pd.DataFrame:
    reach = critical_value(level) * std_error
    z = estimate / np.where(std_error > 0, std_error, np.nan)
    columns = {"estimate": estimate, "std_error": std_error, "z": z}
    columns |= {"p_value": 2 * special.ndtr(-np.abs(z))}
    return pd.DataFrame(columns | {"lower": estimate - reach, "upper": estimate + reach}, index)


class Summary:
    """What ``model.summary()`` returns.

    Attributes:
        coefficients: A data frame of estimate, std_error, z, p_value, lower and upper.
        thresholds: The same for the cut points.
        n_observations: The number of rows, or the sum of their weights.
        loglik: The log-likelihood, or NaN for a loss that is no likelihood.
        aic: Akaike's criterion, or NaN unless the fit is an unpenalised maximum likelihood.
        bic: Schwarz's criterion, likewise.
        notes: Any trouble in the fit.
    """

    def __init__(self, model: Any, level: float) -> None:
        d, reason = len(model.coef_), model._why_no_inference()
        errors = np.full(d + len(model.thresholds_), np.nan) if reason else model.standard_errors()
        cuts = cut_names(model.classes_)
        self.coefficients = wald_table(model.coef_, errors[:d], model._coef_names(), level)
        self.thresholds = wald_table(model.thresholds_, errors[d:], cuts, level)
        self.n_observations = float(model._counts_.sum())
        self.loglik = getattr(model, "loglik_", np.nan)
        n_parameters = np.nan if reason else model._n_parameters_
        self.aic = 2 * n_parameters - 2 * self.loglik
        self.bic = np.log(self.n_observations) * n_parameters - 2 * self.loglik
        self.notes = [note for note in model._trouble_ if note not in (reason or "")]
        self.notes += [reason] if reason else []

        levels = [str(label) for label in model.classes_]
        kind = f"{model.link} link" if hasattr(model, "link") else getattr(model, "loss", "no bias")
        facts = {
            "Model": f"{getattr(model, 'formula', type(model).__name__)} ({kind})",
            "Levels": " < ".join(levels if len(levels) <= 20 else [*levels[:9], "…", *levels[-9:]]),
            "Observations": f"{self.n_observations:,.10g}",
            "Penalty": f"alpha = {model.alpha:g}" if model.alpha else "",
            "Objective": f"{model.objective_:.3f}" if reason else "",
            "Log-likelihood": "" if np.isnan(self.loglik) else f"{self.loglik:.3f}",
            "AIC": "" if reason else f"{self.aic:.2f}",
            "BIC": "" if reason else f"{self.bic:.2f}",
            "Intervals": "" if reason else f"{100 * level:g}%, Wald",
        }
        self._facts = {name: value for name, value in facts.items() if value}

    def _tables(self) -> dict[str, pd.DataFrame]:
        formats = {"z": "{:z.2f}".format, "p_value": "{:.2g}".format}
        tables = {"Coefficients": self.coefficients, "Thresholds": self.thresholds}
        return {
            title: table.dropna(axis=1, how="all").apply(
                lambda column: column.map(formats.get(column.name, _figures))
            )
            for title, table in tables.items()
            if len(table)
        }

    def __repr__(self) -> str:
        parts = ["\n".join(f"{name:<16}{value}" for name, value in self._facts.items())]
        parts += [f"{t}\n{x.to_string(max_rows=_MOST_ROWS)}" for t, x in self._tables().items()]
        return "\n\n".join(parts + [textwrap.fill(f"Note: {note}", 88) for note in self.notes])

    def _repr_html_(self) -> str:
        facts = "<br>".join(f"<b>{name}:</b> {escape(text)}" for name, text in self._facts.items())
        parts = [f"<p>{facts}</p>"]
        for title, table in self._tables().items():
            parts += [table.rename_axis(columns=title).to_html(max_rows=_MOST_ROWS, border=0)]
        parts += [f"<p><b>Note:</b> {escape(note)}</p>" for note in self.notes]
        # Jupyter would otherwise typeset the text between two dollar signs as mathematics.
        body = "".join(parts).replace("$", "<span>$</span>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _figures(value: float) -> str:
    return f"{value:z.4f}" if value == 0 or 1e-3 <= abs(value) < 1e6 else f"{value:.3e}"
