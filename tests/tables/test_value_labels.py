"""Labelled codes are ordered only where they are the steps of a scale."""

import pandas as pd
import pyreadstat
import pytest

from ordlib import OrdlibWarning, fit_formula, read_table


@pytest.fixture(params=["stata", "spss"])
def column(request, tmp_path):
    """Save codes with labels for some of them, and read the column back."""

    def save_and_read(codes, labelled, **options):
        table = pd.DataFrame({"y": codes})
        labels = {"y": {code: f"is {code}" for code in labelled}}
        if request.param == "spss":
            pyreadstat.write_sav(table, tmp_path / "t", variable_value_labels=labels)
        else:
            table.to_stata(tmp_path / "t", write_index=False, value_labels=labels)
        return read_table(tmp_path / "t", **options)["y"]

    return save_and_read


@pytest.mark.parametrize("codes", [[1, 2, 3], [10, 20, 30], [0, 25, 50], [-2, -1, 0, 1, 2], [0, 9]])
def test_even_steps_are_ordered(column, codes):
    levels = [f"is {code}" for code in codes]
    assert column(codes[::-1], codes).dtype == pd.CategoricalDtype(levels, ordered=True)


@pytest.mark.parametrize(
    ("codes", "odd"),
    [([1, 2, 3, 9], [9]), ([1, 2, 3, 8, 9], [8, 9]), ([-1, 1, 2, 3], [-1]), ([-1, 0, 1, 2], [-1])],
)
def test_a_code_off_the_scale_leaves_no_order_until_it_is_missing(column, codes, odd):
    found = column(codes[::-1], codes)
    assert not found.cat.ordered
    assert found.cat.categories.tolist() == [f"is {code}" for code in codes]
    assert column(codes, codes, missing=odd).cat.ordered
    assert column(codes, codes, missing=[f"is {code}" for code in odd]).cat.ordered


def test_a_step_that_is_missing_leaves_no_gap(column):
    assert column([1, 2, 3, 4, 5], [1, 2, 3, 4, 5], missing="is 3").cat.ordered


@pytest.mark.parametrize("bare", [4, 99])
def test_a_bare_code_outside_the_labels_leaves_no_order(column, bare):
    with pytest.warns(OrdlibWarning, match=f"no label for {bare}"):
        assert not column([1, 2, 3, bare], [1, 2, 3]).cat.ordered
    assert column([1, 2, 3, bare], [1, 2, 3], missing=bare).cat.ordered


def test_a_scale_labelled_only_at_its_ends_is_numbers(column):
    with pytest.warns(OrdlibWarning, match="keeps its codes"):
        assert column(range(11), [0, 10]).tolist() == list(range(11))


@pytest.mark.parametrize(
    ("numbers", "odd"), [(range(1, 6), 9), (range(18, 99), 99), (range(20), -1), ([30, 41], 80)]
)
def test_a_labelled_code_apart_from_numbers_is_not_a_number(column, numbers, odd):
    codes = [*numbers, odd]
    with pytest.warns(OrdlibWarning, match=f"is text since.*is {odd}.*missing=.*numbers='y'"):
        found = column(codes, [odd])
    assert found.tolist() == [*map(str, numbers), f"is {odd}"]
    with pytest.raises(ValueError, match="looks numeric but is text"):
        fit_formula("z ~ y", pd.DataFrame({"y": found, "z": found.index % 2}))
    assert column(codes, [odd], missing=odd).dropna().tolist() == list(numbers)
    assert column(codes, [odd], numbers="y").tolist() == codes
