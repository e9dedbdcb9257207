import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ordlib import OrdlibWarning, fit_formula, read_table, tables
from tests.helpers import draw

LEVELS = ["None", "Some", "Très, très"]
X, y = draw(n=60, levels=3)
SURVEY = pd.DataFrame(
    {
        "pain": np.array(LEVELS)[y],
        "dose": np.where(np.arange(60) == 0, np.nan, X[:, 0].round(2)),
        "net income": (3000 + 900 * X[:, 1]).round(),
        "town": np.where(X[:, 2] > 0, "Köln", "Málaga"),
    }
)


def coefficients(table):
    return fit_formula("pain ~ dose + `net income` + town", table, classes=LEVELS).coef_


def read(tmp_path, content, **options):
    (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / "t.csv", **options)


@pytest.mark.filterwarnings("ignore::ordlib.MissingDataWarning")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize(("sep", "decimal"), [",.", ",,", ";,", ";.", "\t.", "\t,"])
@pytest.mark.parametrize("missing", ["", "n/a", "-"])
def test_every_way_of_saving_gives_the_same_fit(tmp_path, encoding, sep, decimal, missing):
    text = SURVEY.to_csv(sep=sep, decimal=decimal, na_rep=missing, index=False)
    if missing:
        rows = text.replace(sep + "K", sep + "  K").replace("\n", " \r\n\r\n")
        text = f"Pain survey, wave 2{sep * 3}\r\nYear{sep}2026\r\n{sep * 3}\r\n{rows}"
    table = read(tmp_path, text.encode(encoding))
    pd.testing.assert_frame_equal(table, SURVEY, check_dtype=False)
    assert_allclose(coefficients(table), coefficients(SURVEY))


def test_workbooks(tmp_path):
    file = tmp_path / "survey.xlsx"
    with pd.ExcelWriter(file) as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="notes", index=False, header=False)
        SURVEY.to_excel(
            book, sheet_name="answers", index=False, startrow=3, startcol=1, na_rep="NA"
        )
        book.sheets["answers"]["A1"] = "Pain survey"
    pd.testing.assert_frame_equal(read_table(file), SURVEY, check_dtype=False)
    with pd.ExcelWriter(file, mode="a") as book:
        SURVEY[:5].to_excel(book, sheet_name="pilot", index=False)
    with pytest.warns(OrdlibWarning, match="'answers' was read"):
        read_table(file)
    assert len(read_table(file, sheet="pilot")) == 5


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ("a;b\n1.234;0,5\n12;1", {}, [1234, 12]),
        ('a,b\n"1,234",0.5\n12,1', {}, [1234, 12]),
        ("a,b\n1.234,5\n12,1", {}, [1.234, 12]),
        ("a;b\n1,234;5\n12;1", {"decimal": ","}, [1.234, 12]),
        ("a;b\n1\u00a0234,5 €;5\n−2 €;1", {}, [1234.5, -2]),
        ("a,b\n(1.5),1\n2.5-,1\n3,1", {}, [-1.5, -2.5, 3]),
        (",a,b\nAnn,NA,low\nBob,30,high", {}, [pytest.approx(np.nan, nan_ok=True), 30]),
        ("a,2019,2020\nx,1.5,2\ny,3,4", {}, ["x", "y"]),
        ("a,b\n--,1\n++,2", {}, ["--", "++"]),
        ("a,b\n12%,5\n1e2%,1", {}, [0.12, 1]),
        ("sep=;\na;b\n1;2\n3;4", {}, [1, 3]),
        ("a,b\n-,1\n+,2", {}, ["-", "+"]),
        ("a,b\nTRUE,1\nfalse,2", {}, [True, False]),
        ("a,b\n1,2\na,b\n3,4", {}, [1, 3]),
        (",a,b\n0,7,x\n1,8,y", {}, [7, 8]),
        ("Title\na,,b\nx,y,z\nu,v,w", {}, ["x", "u"]),
        ("a\n1\n2", {}, [1, 2]),
        ("a,b\nя,1\nю,2".encode("cp1251"), {"encoding": "cp1251"}, ["я", "ю"]),
    ],
)
def test_cells(tmp_path, content, options, values):
    assert read(tmp_path, content, **options)["a"].tolist() == values


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a;b\n1,234;5\n12;1", "'1,234' on line 2 is ambiguous.*decimal="),
        ("a\tb\n12\t5\n1.234\t1", "'1.234' on line 3 is ambiguous"),
        ("a,b,c\n1,2,3\n1,5,2,3\n4,5,6", "Line 3 has 4 cells"),
        ('a,b\n3.125,"1,2"\n2.345,3', "'3.125' on line 2 is ambiguous"),
        ("a,a\n1,2", "named 'a'"),
        ("1,x\n3,y\n4,z", "column names"),
        ('a,b\n"x,1\ny,2', "quotation marks"),
        ("", "no table"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(9) + b"\x81" * 99, "Save it as xlsx"),
        (b"PK\x03\x04 cut short", "not a sound xlsx"),
    ],
)
def test_refusals(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n2,2\n3,2\nten,2", r"'ten' \(line 5\)"),
        ("a,b\n1,2\n3,4\n\nSource: us", "footnote"),
        ("a,b\nx,2\ny,4\nTotal,6\nSource: us,", "Line 4, 5 was taken"),
        ("a b\n1 x\n2 y", "one column"),
        ("a;b\n1,5;2.5\n2;3", "decimal points and others"),
        ("a,b\nx,2\ny,4\nTotal,6", "Line 4 was taken for a total"),
    ],
)
def test_doubts_are_reported(tmp_path, content, cause):
    with pytest.warns(OrdlibWarning, match=cause):
        read(tmp_path, content)


def test_the_size_limit(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(tables.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="limit of 100 MB"):
        read_table(tmp_path / "big.csv")
