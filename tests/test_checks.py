import io
from contextlib import redirect_stdout

import nbformat
import numpy as np
import pytest
import sympy as sp

from ordlib import checks
from tools import reproduce
from tools.record import outcomes

t = sp.Symbol("t", real=True)
POINT = np.array([0.3, -1.2])
SOFTPLUS = sp.log(1 + sp.exp(t))


def cube(v):
    return (v**3).sum()


def slope(v):
    return 3 * v**2


@pytest.mark.parametrize(
    "check",
    [
        lambda e: checks.identity("c", SOFTPLUS, t + sp.log(1 + sp.exp(-t)) + e),
        lambda e: checks.identity("c", [t, SOFTPLUS.diff(t)], [t, 1 / (1 + sp.exp(-t)) + e * t]),
        lambda e: checks.gradient("c", cube, lambda v: slope(v) + e, at=POINT),
        lambda e: checks.gradient("c", np.sin, lambda v: np.cos(v) + e, at=0.4),
        lambda e: checks.hessian("c", slope, lambda v: np.diag(6 * v) + e, at=POINT),
        lambda e: checks.agree("c", POINT, POINT + e),
        lambda e: checks.holds("c", POINT + e == POINT),
    ],
)
def test_the_right_formula_passes_and_a_slightly_wrong_one_fails(check, capsys):
    check(0)
    with pytest.raises(AssertionError, match="✗ c"):
        check(1e-4)
    assert capsys.readouterr().out == "✓ c\n"


@pytest.mark.parametrize(
    "check",
    [
        lambda: checks.agree("c", np.nan, np.nan),
        lambda: checks.agree("c", [], []),
        lambda: checks.agree("c", np.ones((2, 1)), np.ones(2)),
        lambda: checks.gradient("c", np.sum, lambda v: 1.0, at=POINT),
        lambda: checks.gradient("c", lambda v: np.nan, lambda v: np.nan * v, at=POINT),
        lambda: checks.holds("c", "truthy text"),
        lambda: checks.identity("c", [], []),
    ],
)
def test_nothing_passes_by_default(check):
    with pytest.raises((AssertionError, TypeError)):
        check()


@pytest.mark.parametrize(
    ("check", "detail"),
    [
        (
            lambda: checks.agree("c", [[1, 2.5]], [[1, 2]]),
            r"2.5, but `..1, 2..` gives 2 .entry .0, 1",
        ),
        (lambda: checks.agree("c", cube(POINT), 1 + 2), r"`cube.POINT.` gives -1.701, but `1 . 2`"),
        (lambda: checks.agree("c", *POINT), "the first side gives 0.3, but the second gives -1.2$"),
        (
            lambda: checks.gradient("c", np.square, lambda v: v, at=2),
            "the formula for the derivative gives 2, but a central difference gives (4|3.99)",
        ),
        (lambda: checks.agree("c", [1, np.nan], 1), r"gives nan, but `1` gives 1 .entry .1"),
        (lambda: checks.holds("c", POINT > 0), r"at entry \[1\]"),
        (
            lambda: checks.identity("c", [t, 2 * t], [t, 3 * t]),
            r"`.t, 2 . t.` gives 0.60+, but `.t, 3 . t.` gives 0.90+ at t = 0.3 .entry 1.$",
        ),
    ],
)
def test_a_failure_names_the_entry_and_both_values(check, detail):
    with pytest.raises(AssertionError, match=detail):
        check()


def test_a_console_without_the_tick():
    console = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    with redirect_stdout(console):
        checks.holds("c", True)
    assert console.buffer.getvalue().strip() == b"ok c"


def test_in_a_notebook_a_failure_is_one_line_and_an_answer_is_folded(tmp_path):
    cells = [
        "from ordlib import checks\nchecks.holds('answer-1-x: 2 < 3', True)",
        "mine, ordlibs = 1.5, 2\nchecks.agree(\n    'a-name: θ',\n    mine,\n    ordlibs,\n)",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbformat.write(notebook, tmp_path / "in.ipynb")
    reproduce.execute(tmp_path / "in.ipynb", tmp_path / "out.ipynb")
    (answer,), (failure,) = (c.outputs for c in nbformat.read(tmp_path / "out.ipynb", 4).cells)
    assert answer.data["text/html"].endswith("</summary>✓ answer-1-x: 2 &lt; 3</details>")
    assert failure.traceback == ["✗ a-name: θ: `mine` gives 1.5, but `ordlibs` gives 2"]
    assert [check["passed"] for check in outcomes(tmp_path / "out.ipynb")] == [True, False]
