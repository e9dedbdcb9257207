"""A fitted linear model as tables, for the terminal, for Jupyter and for LaTeX."""

import re
import textwrap
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ordlib.models.wald import wald_table, wald_test
from ordlib.study.result import Result, cut_names

_MOST_ROWS = 60
_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_TEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "…": r"\dots{}"}
_TEX |= {"[": "{[}", "]": "{]}", "*": "{*}", "χ²": r"$\chi^2$", "σ": r"$\sigma$", "`": r"\`{}"}
_TEX |= {"≤": r"$\le$", "≥": r"$\ge$", "−": "$-$"} | {mark: "\\" + mark for mark in "&%$#_{}"}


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
        null_test: ``(statistic, df, p_value)`` against the model with no coefficients, or None.
        notes: Any trouble in the fit.
    """

    null_test: tuple[float, int, float] | None = None  # a pickle of format 1 has neither
    _labels: list[str] | None = None

    def __init__(self, fit: Result, level: float) -> None:
        d, covariance = len(fit.coefficients), fit.covariance
        errors = covariance.standard_errors() if covariance else np.full(len(fit.point), np.nan)
        cuts = fit.by_threshold(fit.point[d:], -np.inf, np.inf), fit.by_threshold(errors[d:])
        self.coefficients = wald_table(fit.coefficients, errors[:d], fit.coefficient_names(), level)
        self.thresholds = wald_table(*cuts, cut_names(fit.classes), level)
        self.n_observations, self.loglik = float(fit.counts.sum()), fit.loglik
        n_parameters = np.nan if fit.reason or fit.robust else fit.n_parameters
        self.aic = 2 * n_parameters - 2 * self.loglik
        self.bic = np.log(self.n_observations) * n_parameters - 2 * self.loglik
        self.notes = [note for note in fit.notes if note not in (fit.reason or "")]
        self.notes += filter(None, [fit.reason, *_remarks(fit)])
        self.null_test, kind = _null_test(fit)
        self._labels = fit.coefficient_names(short=True)

        levels = [str(label) for label in fit.classes]
        method = "Laplace" if fit.n_nodes == 1 else f"{fit.n_nodes} nodes"
        spreads = ", ".join(f"{name}: sd {_figures(sd)}" for name, sd in fit.random_sd.items())
        facts = {
            "Model": fit.title,
            "Levels": " < ".join(levels if len(levels) <= 20 else [*levels[:9], "…", *levels[-9:]]),
            "References": ", ".join(f"{name} = {value}" for name, value in fit.references.items()),
            "Observations": f"{self.n_observations:,.10g}",
            "Random": spreads and f"{spreads} ({method})",
            "Penalty": f"alpha = {fit.alpha:g}" if fit.alpha else "",
            "Objective": f"{fit.objective:.3f}" if fit.reason else "",
            "Log-likelihood": "" if np.isnan(self.loglik) or fit.sampled else f"{self.loglik:.3f}",
            "AIC": "" if np.isnan(self.aic) else f"{self.aic:.2f}",
            "BIC": "" if np.isnan(self.bic) else f"{self.bic:.2f}",
            "Against null": "" if not self.null_test else _test(kind, *self.null_test),
            "Intervals": "" if fit.reason else f"{100 * level:g}%, {fit.robust or 'Wald'}",
        }
        self._facts = {name: value for name, value in facts.items() if value}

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
                lambda column: column.map(formats.get(column.name, _figures)).where(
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


def _remarks(fit: Result) -> list[str]:
    zero = [name for name, sd in fit.random_sd.items() if sd == 0]
    remarks = {
        "A dash marks what the data do not identify. Its estimate is arbitrary.": (
            fit.covariance and fit.covariance.flat.size
        ),
        "With robust errors the likelihood is not taken as true, so there is no AIC or BIC.": (
            fit.robust
        ),
        "The coefficients compare rows within a group. Over the population, effects are smaller.": (
            fit.total_sd
        ),
        f"The groups of {', '.join(zero)} differ no more than chance would make them, so that "
        "standard deviation is 0, and the estimates are those of the fit without it.": zero
        and fit.covariance,
    }
    return [remark for remark, applies in remarks.items() if applies]


def _null_test(fit: Result) -> tuple[tuple[float, int, float] | None, str]:
    """By the likelihood ratio where the null model's likelihood is just the levels' shares."""
    if fit.covariance is None or not len(fit.coefficients):
        return None, ""
    shifted = fit.offset_given or any(term.role == "offset" for term in fit.terms)
    if fit.robust or fit.random_sd or shifted or fit.fixed is not None:
        every = np.eye(len(fit.coefficients))
        (statistic, df), kind = wald_test(every, fit.coefficients, fit.covariance), "Wald"
    else:
        null = special.xlogy(fit.counts, fit.counts / fit.counts.sum()).sum()
        statistic, kind = max(2 * (fit.loglik - null), 0), "likelihood ratio"
        df = fit.n_parameters - fit.predictor.n_thresholds
    if not df or np.isnan(statistic):
        return None, ""
    return (float(statistic), df, float(special.chdtrc(df, statistic))), kind


def _test(kind: str, statistic: float, df: int, p_value: float) -> str:
    p = f"p = {p_value:.2g}" if p_value > 1e-16 else "p < 1e-16"
    return f"{kind} {statistic:.2f} on {df} df, {p}"


def _figures(value: float) -> str:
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
