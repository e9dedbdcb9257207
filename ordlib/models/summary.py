"""A fitted linear model as tables, for the terminal, for Jupyter and for LaTeX."""

import re
import textwrap
from collections.abc import Callable, Sequence
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ordlib import _legacy
from ordlib._common import warn
from ordlib.exceptions import OrdlibWarning
from ordlib.models.edges import cut_names
from ordlib.models.estimates import Estimates
from ordlib.models.support import few_rows
from ordlib.models.trouble import LOCAL
from ordlib.models.wald import wald_table, wald_test

_MOST_ROWS = 60
_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_TEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "…": r"\dots{}"}
_TEX |= {"[": "{[}", "]": "{]}", "*": "{*}", "χ²": r"$\chi^2$", "σ": r"$\sigma$", "`": r"\`{}"}
_TEX |= {"≤": r"$\le$", "≥": r"$\ge$", "−": "$-$"} | {mark: "\\" + mark for mark in "&%$#_{}"}


class Extras(NamedTuple):
    """What a model that is more than the notes' adds to its summary."""

    title: str = ""
    labels: Sequence[str] = ()  # of the coefficients, for a reader
    references: str = ""
    random: str = ""
    robust: str = ""  # what kind of errors stand in for the likelihood's own
    sampled: bool = False  # whether weights have made the log-likelihood meaningless
    shifted: bool = False  # whether rows differ in score even with no coefficients
    remarks: Sequence[str] = ()
    doubt: Callable[[int], str] = lambda df: ""  # about a test of all coefficients, by its df


class Summary:
    """What ``model.summary()`` returns.

    Attributes:
        coefficients: A data frame of estimate, std_error, z, p_value, lower and upper. A nominal
            column has a row ``column[cut]`` for each cut, and a term of log σ is
            ``log_scale:column``. What the data do not identify has no error.
        thresholds: The same for the cut points.
        n_observations: The number of rows, or the sum of their frequency weights.
        loglik: The log-likelihood, or NaN for a loss that is no likelihood.
        aic: Akaike's criterion. It needs a true, unpenalised likelihood, and is otherwise NaN.
        bic: Schwarz's criterion, likewise.
        notes: Any trouble in the fit.
    """

    def __init__(self, fit: Estimates, level: float, extras: Extras | None = None) -> None:
        d, covariance, extras = len(fit.coefficients), fit.covariance, extras or Extras()
        errors = covariance.standard_errors() if covariance else np.full(len(fit.point), np.nan)
        levels = fit.levels
        cuts = levels.by_threshold(fit.cuts, -np.inf, np.inf), levels.by_threshold(errors[d:])
        self.coefficients = wald_table(fit.coefficients, errors[:d], fit.columns, level)
        self.thresholds = wald_table(*cuts, cut_names(levels.classes), level)
        self.n_observations, self.loglik = float(levels.counts.sum()), fit.loglik
        n_parameters = np.nan if fit.reason or extras.robust else fit.n_parameters
        self.aic = 2 * n_parameters - 2 * self.loglik
        self.bic = np.log(self.n_observations) * n_parameters - 2 * self.loglik
        self._null_test, kind = _null_test(fit, extras)
        df = self._null_test[1] if self._null_test else 0
        doubt = df and (extras.doubt(df) or few_rows(fit, df))
        self._null_doubt = f"The test against the null is in doubt. {doubt}" if doubt else ""
        if small := few_rows(fit):
            warn(OrdlibWarning(small))
        notes = [*_notes(fit), *extras.remarks, small or self._null_doubt]
        self.notes = list(dict.fromkeys(filter(None, notes)))
        self._labels = list(extras.labels)

        names = [str(label) for label in levels.classes]
        facts = {
            "Model": extras.title or f"{fit.estimator} ({fit.loss})",
            "Levels": " < ".join(names if len(names) <= 20 else [*names[:9], "…", *names[-9:]]),
            "References": extras.references,
            "Observations": f"{self.n_observations:,.10g}",
            "Random": extras.random,
            "Penalty": f"alpha = {fit.alpha:g}" if fit.alpha else "",
            "Objective": f"{fit.objective:.3f}" if fit.reason else "",
            "Log-likelihood": "" if not fit.link or extras.sampled else f"{self.loglik:.3f}",
            "AIC": "" if np.isnan(self.aic) else f"{self.aic:.2f}",
            "BIC": "" if np.isnan(self.bic) else f"{self.bic:.2f}",
            "Against null": "" if not self._null_test else _test(kind, *self._null_test),
            "Intervals": "" if fit.reason else f"{100 * level:g}%, {extras.robust or 'Wald'}",
        }
        self._facts = {name: value for name, value in facts.items() if value}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(_legacy.upgraded_summary(state))

    @property
    def null_test(self) -> tuple[float, int, float] | None:
        """``(statistic, df, p_value)`` against the model with no coefficients, or None."""
        if self._null_doubt:
            warn(OrdlibWarning(self._null_doubt))
        return self._null_test

    def to_latex(self) -> str:
        """One ``tabular`` of the estimates, and then the facts and notes. It needs booktabs."""
        tables = self._tables(p_value=_tex_p_value)
        columns = list(dict.fromkeys(name for table in tables.values() for name in table))
        titles = {"std_error": "SE", "z": "$z$", "p_value": "$p$"}
        lines = [rf"\begin{{tabular}}{{l{'r' * len(columns)}}}", r"\toprule"]
        lines += [" & ".join(["", *(titles.get(c, c.capitalize()) for c in columns)]) + r" \\"]
        for title, table in tables.items():
            lines += [
                r"\midrule",
                rf"\multicolumn{{{len(columns) + 1}}}{{l}}{{\emph{{{title}}}}} \\",
            ]
            for name, *cells in table.reindex(columns=columns, fill_value="").itertuples(name=None):
                lines.append(" & ".join([_tex(name), *map(_tex_number, cells)]) + r" \\")
        lines += [r"\bottomrule", r"\end{tabular}", ""]
        text = [f"{name}: {value}." for name, value in self._facts.items()] + self.notes
        return "\n".join([*lines, r"{\footnotesize", *map(_tex, text), r"\par}", ""])

    def _tables(self, **formats: Any) -> dict[str, pd.DataFrame]:
        formats = {"z": "{:z.2f}".format, "p_value": "{:.2g}".format} | formats
        coefficients = self.coefficients.set_axis(self._labels or self.coefficients.index)
        tables = {"Coefficients": coefficients, "Thresholds": self.thresholds}
        return {
            title: table.dropna(axis=1, how="all").apply(
                lambda column: column.map(formats.get(column.name, figures)).where(
                    column.notna(), "–"
                )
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


def _notes(fit: Estimates) -> list[str]:
    notes = [note for note in fit.notes if note not in (fit.reason or "")]
    if fit.link and not fit.link.convex:
        notes.append(LOCAL)
    if fit.reason:
        notes.append(fit.reason)
    if fit.covariance and fit.covariance.flat.size:
        notes.append("A dash marks what the data do not identify. Its estimate is arbitrary.")
    return notes


def _null_test(fit: Estimates, extras: Extras) -> tuple[tuple[float, int, float] | None, str]:
    """By the likelihood ratio where the null model's likelihood is just the levels' shares."""
    if fit.covariance is None or not len(fit.coefficients):
        return None, ""
    if extras.robust or extras.shifted or fit.offset_given or fit.held:
        every = np.eye(len(fit.coefficients))
        (statistic, df), kind = wald_test(every, fit.coefficients, fit.covariance), "Wald"
    else:
        counts = fit.levels.counts
        null = special.xlogy(counts, counts / counts.sum()).sum()
        statistic, kind = max(2 * (fit.loglik - null), 0), "likelihood ratio"
        df = fit.n_parameters - len(fit.cuts)
    if not df or np.isnan(statistic):
        return None, ""
    return (float(statistic), df, float(special.chdtrc(df, statistic))), kind


def _test(kind: str, statistic: float, df: int, p_value: float) -> str:
    p = f"p = {p_value:.2g}" if p_value > 1e-16 else "p < 1e-16"
    return f"{kind} {statistic:.2f} on {df} df, {p}"


def figures(value: float) -> str:
    return f"{value:z.4f}" if value == 0 or 1e-3 <= abs(value) < 1e6 else f"{value:.3e}"


def _tex(text: str) -> str:
    return re.sub(
        "|".join(map(re.escape, _TEX)), lambda mark: _TEX[mark[0]], " ".join(text.split())
    )


def _tex_p_value(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _tex_number(cell: str) -> str:
    number = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", cell).replace("inf", r"\infty")
    return "--" if cell in ("–", "") else f"${number}$"
