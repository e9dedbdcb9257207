"""The PDF, where pandoc and Typst are at hand."""

import shutil
import subprocess

import pytest

from tests.website.sample import CLAIM
from tools import links, pdf

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["pandoc", "typst", "pdftotext"])),
    reason="needs pandoc, Typst and pdftotext",
)


def test_the_pdf_prints_answers_and_ends_with_the_references(notebooks, tmp_path):
    pdf.build(notebooks[-1:], tmp_path / "sample.pdf")
    printed = subprocess.check_output(["pdftotext", tmp_path / "sample.pdf", "-"], encoding="utf-8")
    text = " ".join(printed.split())
    order = ["and the limits.", "Answer. It is about", "half = 0.5", CLAIM, "Randall"]
    assert sorted(order, key=text.index) == order


def test_the_pdf_shows_a_still_and_labels_all_that_the_site_anchors(appendix, tmp_path):
    pdf.build([appendix], tmp_path / "z.pdf")  # Typst refuses a link to a missing label
    printed = subprocess.check_output(["pdftotext", tmp_path / "z.pdf", "-"], encoding="utf-8")
    assert "✓ answer-Z" in printed and "JupyterLab" not in printed
    source = (tmp_path / "pdf" / "supplement.md").read_text("utf-8")
    for anchor in links.targets(appendix) - {"Z.-An-appendix"}:
        assert f"<{pdf.label(appendix.name, anchor)}>" in source, anchor
