"""The header and the footer are told from the data."""

import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from ordlib import OrdlibWarning, fit_formula, read_table
from tests.helpers import REFERENCE, ROOT

OFTEN = ["Never", "Sometimes", "Often", "Always"]
FORMS = pytest.mark.parametrize("form", ["csv", "utf-16 tsv", "xlsx"])
X, Y = np.random.default_rng(0).normal(5, 2, (2, 30)).round(2)
BODY = "id,x,y\n" + "".join(f"{i},{x},{y}\n" for i, (x, y) in enumerate(zip(X, Y), 1))
SUMS, MEANS = f"{X.sum():.2f},{Y.sum():.2f}", f"{X.mean():.2f},{Y.mean():.2f}"
SPREADS = f"{X.std(ddof=1):.3f},{Y.std(ddof=1):.3f}"


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def sample(name):
    return rows_of((REFERENCE / "faults" / name).read_text("utf-8"))


def saved(rows, form):
    if form == "xlsx":
        book, file = openpyxl.Workbook(), io.BytesIO()
        for row in rows:
            book.active.append([int(cell) if cell.isdigit() else cell or None for cell in row])
        book.save(file)
        return file.getvalue()
    file = io.StringIO()
    csv.writer(file, delimiter="," if form == "csv" else "\t").writerows(rows)
    return file.getvalue().encode("utf-8" if form == "csv" else "utf-16")


@FORMS
@pytest.mark.parametrize("left_out", [None, 1, 2])
def test_qualtrics(read, form, left_out):
    rows = [row for i, row in enumerate(sample("qualtrics.csv")) if i != left_out]
    table = read(saved(rows, form))
    assert table.shape == (120, 6)
    model = fit_formula("Q1 ~ Q2 + Q3", table, classes=OFTEN)
    assert model.loglik_ == pytest.approx(-154.360321, abs=1e-6)


@FORMS
def test_surveymonkey(read, form):
    table = read(saved(sample("surveymonkey_response.csv"), form))
    assert len(table) == 120
    model = fit_formula("`How often do you walk?` ~ Pet", table, classes=OFTEN)
    assert model.loglik_ == pytest.approx(-158.015833, abs=1e-6)


@FORMS
@pytest.mark.parametrize("title", ["", "Our survey\n\n"])
@pytest.mark.parametrize("items", [["Food", "Price"], list("ABCDEFGH"), ["2019", "2020"]])
def test_a_grid_question_is_joined_to_its_items(read, form, title, items):
    text = f"{title}ID,Email,Rate us{',' * len(items)}Pets,,Town\n"
    text += f",,{','.join(items)},Dog,Cat,Response\n"
    text += "".join(f"{i},,{'Good,' * len(items)}Dog,,Rome\n" for i in range(4))
    table = read(saved(rows_of(text), form))
    grid = [f"Rate us - {item}" for item in items]
    assert list(table) == ["ID", "Email", *grid, "Pets - Dog", "Pets - Cat", "Town"]
    assert table["ID"].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("content", "options", "names", "rows"),
    [
        ("sex,rating,,kids\nf,good,x,none\nm,bad,y,one\nf,bad,z,two\nm,ok,x,3", {}, 0, 4),
        ("sex,rating,,kids\nf,good,x,none\nm,bad,y,one\nu,fair,z,two\nv,ok,w,3", {}, 0, 4),
        ("sex,rating,,kids\nf,good,x,none\nf,bad,y,2\nm,bad,y,none\nm,bad,y,none", {}, 0, 4),
        ("sex,rating,,kids\n,good,x,none\nm,good,y,none\nf,bad,z,two", {}, 0, 3),
        ("name,outcome\nAnn,Response\nBob,Progression", {}, ["name", "outcome"], 2),
        ("a,b\nskip,skip\n1,2\n3,4", {"missing": "skip"}, ["a", "b"], 3),
        ("By,Ann\n\na,b,c\n1,2,3", {}, ["a", "b", "c"], 1),
        ("1,2\n3,4", {"header": 1}, ["1", "2"], 1),
        ("x,y\n\na,b\nu,v", {"header": 3}, ["a", "b"], 1),
        ("id,A,\n,x,y\n1,2,3", {"header": (1, 2)}, ["id", "A - x", "A - y"], 1),
    ],
)
def test_headers_beyond_doubt(read, content, options, names, rows):
    table = read(content, **options)
    assert (list(table), len(table)) == (names or ["sex", "rating", "column 3", "kids"], rows)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("V1,Q1,Q2\nResponseID,Age?,Kids?\nR1,30,1\nR2,40,2", ["V1", "Q1", "Q2"]),
        ("id,mass,size\n,kg,cm\n1,70,180\n2,60,170", ["id", "mass", "size"]),
        ("id,Rate,\n,food,price\n1,good,bad\n2,bad,bad", ["id", "Rate - food", "Rate - price"]),
        ("A,,B,\nx,y,x,y\n1,2,3,4\n5,6,7,8", ["A - x", "A - y", "B - x", "B - y"]),
        ("A,A,B\nx,y,x\n1,2,3\n5,6,7", ["A - x", "A - y", "B - x"]),
        ("By,Ann\na,b,c\n1,2,3\n4,5,6", ["a", "b", "c"]),
        ("Study,Pain\nBy,Ann\n\na,b\n1,2\n4,5", ["a", "b"]),
        ("f,good\nm,good\nf,bad", ["f", "good"]),
    ],
)
def test_a_guessed_header_is_reported(read, content, names):
    with pytest.warns(OrdlibWarning, match="header="):
        table = read(content)
    assert (list(table), len(table)) == (names, 2)


def test_repeated_names_are_made_distinct(read):
    with pytest.warns(OrdlibWarning, match="share a name"):
        table = read("Other,Other,Other (2),Other\n1,2,3,4")
    assert table.iloc[0].to_dict() == {"Other": 1, "Other (3)": 2, "Other (2)": 3, "Other (4)": 4}


@pytest.mark.parametrize(
    "footer",
    [
        f",{SUMS}",
        f"NA,{SUMS}",
        f"465,{SUMS}",
        f",,{Y.sum():.2f}",
        f",{MEANS}",
        f",{SUMS}\n,{MEANS}",
        f"Gesamt,{SUMS}",
        "Total (n=200),1,2",
        "Total,1,2" + "\nA note,," * 12,
        f"Mean,{MEANS}\nSD,{SPREADS}",
        f"N,30,30\nAverage,{MEANS}\nStd. dev.,{SPREADS}\n\nSource: us",
        f"\nMedian,{np.median(X):.2f},{np.median(Y):.2f}\nMax,{X.max()},{Y.max()}",
    ],
)
def test_rows_of_statistics_are_left_out(read, footer):
    with pytest.warns(OrdlibWarning, match="taken for a total"):
        table = read(BODY + footer)
    pd.testing.assert_frame_equal(table, read(BODY))


@pytest.mark.parametrize(
    "content",
    [
        "state,x\nNY,19\nTX,30\nCA,39\nSD,1",
        "rating,x\nPoor,1\nGood,9\nAverage,2",
        "a,b\n1,1\n2,2\n3,3",
        "id,y\na,2\nb,3\nc,4\n,3",
        "id,y\na,0\nb,0\nc,1\n,1",
        "part,x\nMean,1\nother,2\nMean,7",
        "a,b\n1,2\n\n3,4\n\n5,NA",
    ],
)
def test_data_that_resembles_a_total_stays(read, content):
    assert len(read(content)) == len(content.split()) - 1


@pytest.mark.parametrize("path", sorted((ROOT / "data").glob("*.csv")), ids=lambda path: path.name)
def test_clean_files_are_read_quietly(path):
    assert read_table(path).shape == pd.read_csv(path).shape
