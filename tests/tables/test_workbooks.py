"""Sheets, merged cells, formulas and long numbers."""

import pytest

from ordlib import OrdlibWarning
from tests.tables.saving import edited, workbook

TABLE = [["a", "b"], [1, 2], [3, 4]]
FORMULAS = workbook(data=[["a", "b"], [1, "=A2*2"], [2, "=A3*2"]])


def test_one_of_several_tables_must_be_chosen(read):
    book = workbook(answers=TABLE, key=[["code", "label"], *[[1, "low"]] * 9])
    with pytest.raises(ValueError, match="'answers', 'key' each hold a table.*sheet='answers'"):
        read(book)
    assert list(read(book, sheet="answers")) == ["a", "b"]


def test_a_long_sheet_of_notes_is_passed_over(read):
    assert list(read(workbook(notes=[["Read me"]] * 50, answers=TABLE))) == ["a", "b"]


def test_merged_cells_are_filled_below_the_header(read):
    rows = [
        ["Our trial"],
        ["ward", "pain", None],
        [None, "day", "night"],
        ["East", 1, 2],
        [None, 3, None],
        ["West", 4, 5],
        [None, None, 6],
        ["Source: us"],
    ]
    merge = ["A1:C1", "A2:A3", "B2:C2", "A4:A5", "B5:C5", "A6:A7", "A8:C8"]
    with pytest.warns(OrdlibWarning, match="joined|footnote"):
        table = read(workbook(merge, data=rows))
    assert table.fillna(0).to_dict("list") == {
        "ward": ["East", "East", "West", "West"],
        "pain - day": [1, 3, 4, 0],
        "pain - night": [2, 3, 5, 6],
    }


def test_a_record_that_is_two_rows_tall_counts_once(read):
    book = workbook(["A2:A3", "B2:B3"], data=[["a", "b"], [1, 2], [], [3, 4]])
    assert read(book).to_dict("list") == {"a": [1, 3], "b": [2, 4]}


@pytest.mark.parametrize("stored", [b"<v />", b"<v>0</v>"])
def test_formulas_that_were_never_calculated_are_refused(read, stored):
    book = edited(FORMULAS, b"<v />", stored)
    with pytest.raises(ValueError, match="'b', the formula on line 2.*missing='#UNCALCULATED'"):
        read(book)
    assert read(book, missing="#UNCALCULATED")["b"].isna().all()


def test_the_stored_value_of_a_formula_is_read(read):
    assert read(edited(FORMULAS, b"<v />", b"<v>7</v>"))["b"].tolist() == [7, 7]


def test_a_total_needs_no_stored_value(read):
    with pytest.warns(OrdlibWarning, match="Line 4 holds a total"):
        assert read(workbook(data=[*TABLE, ["Total", "=SUM(B2:B3)"]]))["b"].tolist() == [2, 4]


def test_ids_that_rounding_may_have_merged_are_refused(read):
    rounded = 12_345_678_901_234_500
    book = workbook(data=[["id", "y"], [rounded, 1], [rounded, 2]])
    with pytest.raises(ValueError, match="more than 15 digits.*numbers='id'"):
        read(book)
    assert read(book, numbers="id")["id"].tolist() == [rounded] * 2


def test_strict_open_xml_is_named(read):
    usual = b"schemas.openxmlformats.org/spreadsheetml/2006/main"
    with pytest.raises(ValueError, match="Strict Open XML"):
        read(edited(workbook(data=TABLE), usual, b"purl.oclc.org/ooxml/spreadsheetml/main"))
