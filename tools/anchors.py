"""The names of a notebook's equations and figures, which the site and the PDF share."""

import re
from collections.abc import Iterable

NOTES = {2005: ["1", "2"], 2006: ["3", "4", "5", "6", "7"]}  # the chapters that follow each
CAPTION = re.compile(r"Figure (\d+|[A-Z])\.(\d+)\.")
NUMBER = re.compile(r"\\qquad\s*\((\d+)(?:,\s*\\text\{line (\d+)\})?\)\s*$")


def chapter(stem: str) -> str:
    """A notebook's number or letter, as its captions write it."""
    mark = stem.partition("_")[0]
    return str(int(mark)) if mark.isdigit() else mark


def of_formulas(stem: str, formulas: Iterable[str]) -> list[str]:
    """An anchor for each displayed formula. One that is shown again counts as unnumbered."""
    year = next((year for year, chapters in NOTES.items() if chapter(stem) in chapters), None)
    anchors: list[str] = []
    for tex in formulas:
        unnumbered = sum(anchor.startswith("formula-") for anchor in anchors)
        anchor = f"formula-{chapter(stem)}-{unnumbered + 1}"
        if year and (number := NUMBER.search(tex)):
            line = "" if number[2] in (None, "1") else f"-line-{number[2]}"
            if (numbered := f"eq-{year}-{number[1]}{line}") not in anchors:
                anchor = numbered
        anchors.append(anchor)
    return anchors


def of_figure(text: str) -> str | None:
    """The anchor of the figure whose caption begins this text, in Markdown or plain."""
    caption = CAPTION.match(text.removeprefix("*"))
    return caption and f"fig-{caption[1]}-{caption[2]}"


def title(anchor: str) -> str:
    """What a reader would call it: "2006 note, equation 6, line 2", or "Figure 5.1"."""
    kind, where, number, *line = anchor.split("-")
    if kind == "eq":
        return f"{where} note, equation {number}" + f", {' '.join(line)}" * bool(line)
    return f"{'Figure' if kind == 'fig' else 'Formula'} {where}.{number}"
