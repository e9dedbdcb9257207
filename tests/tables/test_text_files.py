from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ordlib import OrdlibWarning, fit_formula, read_table
from ordlib.study import tables
from tests.helpers import draw

LEVELS = ["None", "Some", "Très, très"]
NONE = pytest.approx(np.nan, nan_ok=True)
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


@pytest.mark.filterwarnings("ignore::ordlib.MissingDataWarning")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("sep", "decimal"), [",.", ",,", ";,", ";.", "\t.", "\t,"])
@pytest.mark.parametrize("missing", ["", "n/a", "-"])
def test_every_way_of_saving_gives_the_same_fit(read, encoding, sep, decimal, missing):
    text = SURVEY.to_csv(sep=sep, decimal=decimal, na_rep=missing, index=False)
    if missing:
        rows = text.replace(sep + "K", sep + "  K").replace("\n", " \r\n\r\n")
        text = f"Pain survey, wave 2{sep * 3}\r\nYear{sep}2026\r\n{sep * 3}\r\n{rows}"
    with pytest.warns(OrdlibWarning, match="1252") if encoding == "cp1252" else nullcontext():
        table = read(text.encode(encoding))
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
        (",a,b\nAnn,NA,low\nBob,30,high", {}, [NONE, 30]),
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
        ("a,b\n-,1\n1+,2\n2+,3", {}, ["-", "1+", "2+"]),
        ("a,b\n-,1\n18-59,2\n60+,3", {}, [NONE, "18-59", "60+"]),
        ("a,b\n0-99,1\n100-,2", {}, ["0-99", "100-"]),
        ("a,b\n100-,1\n200-,2\n300-,3", {}, ["100-", "200-", "300-"]),
        ("a,b\n(1),1\n(2),2\n(3),3", {}, ["(1)", "(2)", "(3)"]),
        ('a,b\n"45,000","1,2"\n"9,500",3', {"decimal": ","}, [45, 9.5]),
        ('a,b\n"one\ntwo",1\nx,2', {}, ["one two", "x"]),
        (f"a,b\n{10**20},1\n{10**20 + 1},2", {}, [10**20, 10**20 + 1]),
        ("a,b\n9007199254740993,1\n,2", {}, ["9007199254740993", NONE]),
        ("a,b\n1,x\nDon’t KNOW,y\n3,z", {"missing": "Don't know"}, [1, NONE, 3]),
        ("a,b\n1.5,x\n-99.0,y\nno,z", {"missing": [-99, "no"]}, [1.5, NONE, NONE]),
        ("a;b\n1,5;x\n-99,00;y", {"missing": "-99"}, [1.5, NONE]),
        ("a;b\n1.000;0,5\n1;2", {"missing": 1}, [1000, NONE]),
        ("a\nlow\n-99\nhigh", {"missing": -99}, ["low", NONE, "high"]),
        ("a,b\nя,1\nю,2".encode("cp1251"), {"encoding": "cp1251"}, ["я", "ю"]),
    ],
)
def test_cells(read, content, options, values):
    assert read(content, **options)["a"].tolist() == values


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a;b\n1,234;5\n12;1", "'1,234' on line 2 is ambiguous.*decimal="),
        ("a\tb\n12\t5\n1.234\t1", "'1.234' on line 3 is ambiguous"),
        ("a,b,c\n1,2,3\n1,5,2,3\n4,5,6", "Line 3 has 4 cells"),
        ('a,b\n3.125,"1,2"\n2.345,3', "'3.125' on line 2 is ambiguous"),
        ('a,b\n"45,000","1,2"\n"9,500",3', "'45,000' on line 2 is ambiguous.*decimal="),
        ('{"a": 1, "b": "x"}\n{"a": 2, "b": "y"}', "is JSON"),
        ('[\n  {\n    "a": 1\n  }\n]'.encode("utf-16"), "is JSON"),
        ('\ufeff<html lang="en"><table><tr><td>1', "is HTML"),
        ('<?xml version="1.0"?>\n<Workbook>', "XML"),
        (b"%PDF-1.7\n\xe2\xe3", "a PDF"),
        ("a,b\n", "no table"),
        ("name,town\nAnn\0,Rome", "NUL bytes"),
        ("1,x\n3,y\n4,z", "column names"),
        ('a,b\n"x,1\ny,2', "quotation marks"),
        ("", "no table"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(9) + b"\x81" * 99, "Save it as xlsx"),
        (b"PK\x03\x04 cut short", "not a sound xlsx"),
    ],
)
def test_refusals(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n2,2\n3,2\nten,2", r"'ten' \(line 5\)"),
        ("a,b\n1,2\n3,4\n\nSource: us", "footnote"),
        ("a,b\nx,2\ny,4\nTotal,6\nSource: us,", "Line 4, 5 was taken"),
        ('a\tb\n1\t"great\n2\tfine\n3\t5"\n4\tok', "line 2 joins 3 lines"),
        ('a,b\n"great,1\nfine,2\n5",3\nok,4', "line 2 joins 3 lines"),
        ('a,b\nx,"1,2"\ny,3', "list several answers"),
        ("a,b\n50,1\n100-,2", "'100-' was read as negative"),
        ("a,b\n(0.12),1\n(0.3),2", "read as negative"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8", "Line 3 has too few cells"),
        ("город,b\nМосква,1\nКазань,2".encode("cp1251"), "encoding="),
        ("a,b\nBiałystok,1\nx,2".encode("cp1250"), "encoding="),
        ("a,b\nKöln,1\n".encode() + "Málaga,2".encode("cp1252"), "encoding="),
        ("a,b\nTotal,6\nx,2\ny,4", "Line 2 may be a total"),
        ("By,Ann\n\na,b\nx,y\nu,v", "header="),
        ("a b\n1 x\n2 y", "one column"),
        ("a;b\n1,5;2.5\n2;3", "decimal points and others"),
        ("a,b\nx,2\ny,4\nTotal,6", "Line 4 was taken for a total"),
    ],
)
def test_doubts_are_reported(read, content, cause):
    with pytest.warns(OrdlibWarning, match=cause) as caught:
        read(content)
    assert caught[0].filename.endswith("conftest.py")


@pytest.mark.parametrize(
    ("option", "value"),
    [("header", value) for value in (0, -1, 3, 9, [], [1, 1], "1", 1.0, True)]
    + [("missing", value) for value in (None, [["x"]], {"a": 1}, b"x", True)]
    + [("decimal", ";"), ("encoding", "klingon"), ("encoding", 8)],
)
def test_bad_options(read, option, value):
    with pytest.raises(ValueError, match=option):
        read("a,b\n1,2\n3,4", **{option: value})


def test_the_size_limit(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(tables.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="limit of 100 MB"):
        read_table(tmp_path / "big.csv")


@pytest.mark.parametrize("rows", [2, 300])
def test_spaces_go_only_after_a_closing_quote(read, rows):
    assert read("a,b\n" + '"said ""no"" , twice",1\n' * rows)["a"][0] == 'said "no" , twice'
    assert read("a,b\n" + '" , ""x"" ,y"  , "z" \n' * rows).loc[0].tolist() == [', "x" ,y', "z"]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("{}", "line 2 is past the limit of 131,072 characters"),
        ('"{}"', "line 2 is past the limit of 131,072 characters"),
        ('"{}', "quotation marks"),
    ],
)
def test_a_long_cell_is_told_from_an_open_quote(read, cell, cause):
    with pytest.raises(ValueError, match=cause):
        read(f"a,b\n1,{cell.format('x' * 140_000)}\n2,y")
