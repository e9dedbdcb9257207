"""Notebook 9 on other people's data, with only its marked cell edited."""

import base64
import io
import re
from contextlib import suppress

import matplotlib.image
import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from tools import reproduce
from tools.record import NOTEBOOKS

LEVELS = [
    "Very dissatisfied, and I would leave for $1 more",
    "Somewhat dissatisfied with most of it",
    "Neither satisfied nor dissatisfied",
    "Satisfied, at $40 to $50 an hour",
]
TEAMS = [
    f"{name} (pay band $20k to $30k, all sites and regions)" for name in ("Sales", "Care", "IT")
]


def staff_survey():
    """Two waves of 400 people, with a rare team whose members all gave the top answer."""
    rng = np.random.default_rng(0)
    person = np.arange(400).repeat(2)
    salary, team = rng.normal(55_000, 18_000, 400).round()[person], rng.integers(0, 3, 400)[person]
    noise = rng.normal(size=400)[person] + rng.logistic(size=800) * np.where(team == 2, 2.5, 1)
    answer = np.array(LEVELS)[np.digitize(salary / 15_000 + noise, [2, 3.5, 5])]
    table = pd.DataFrame({"person": person, "Salary ($)": salary, "team": np.array(TEAMS)[team]})
    table = table.assign(weight=rng.uniform(0.3, 3, 400)[person], site=person % 4, answer=answer)
    table.loc[:1, ["team", "answer"]] = "The board", LEVELS[-1]
    table.loc[5::40, "answer"] = "Don't know"
    return table


EDITS = {
    "file": "DATA = 'staff.csv'; READING = {'decimal': ','}; SAMPLING_WEIGHTS = 'weight'\n"
    "CLUSTER = 'person'; STRATA = 'site'",
    "frame": "DATA = pd.read_csv('staff.csv', sep=';', decimal=',', header=1)\n"
    "FORMULA += ' + (1 | person)'",
    "counts": "DATA = pd.read_csv('staff.csv', sep=';', decimal=',', header=1)\n"
    "DATA['n'] = 1000 * DATA['site']; COUNTS = 'n'",
}


def run(folder, edit):
    text = "Staff survey\n" + staff_survey().to_csv(sep=";", decimal=",", index=False)
    (folder / "staff.csv").write_text(text, "utf-8")
    notebook = nbformat.read(NOTEBOOKS[9], 4)
    (marked,) = (cell for cell in notebook.cells if cell.source.startswith("DATA = "))
    marked.source += f"\nFORMULA = 'answer ~ `Salary ($)` + team'; LEVELS = {LEVELS}\n{edit}"
    nbformat.write(notebook, folder / "in.ipynb")
    assert reproduce.execute(folder / "in.ipynb", folder / "out.ipynb") is None
    cells = nbformat.read(folder / "out.ipynb", 4).cells[:-2]
    return cells, [output for cell in cells for output in cell.get("outputs", [])]


@pytest.mark.parametrize("kind", EDITS)
def test_a_staff_survey(kind, tmp_path):
    cells, outputs = run(tmp_path, EDITS[kind])
    assert not any(output.get("name") == "stderr" for output in outputs)
    text = "\n".join(out.get("text") or out["data"]["text/plain"] for out in outputs)
    assert "Terms with p < 0.05: Salary ($)" in text
    assert 1.4 < float(re.search(r"Salary \(\$\), per 10,000 +([\d.]+)", text)[1]) < 2.2
    marked = next(i for i, cell in enumerate(cells) if cell.source.startswith("DATA = "))
    assert not re.search("Democrat|selfLR", text + " ".join(c.source for c in cells[marked + 1 :]))
    assert kind == "counts" or "separation" in " ".join(text.split())

    images = [out["data"]["image/png"] for out in outputs if "image/png" in out.get("data", {})]
    assert len(images) == 3
    for image in images:  # the horizontal axis is the longest dark line
        dark = matplotlib.image.imread(io.BytesIO(base64.b64decode(image)))[..., :3].max(2) < 0.3
        assert dark.sum(1).max() > 350


def customers():
    """Nothing like the election: 16 regions, 40 towns, and an effect of plan that age reverses."""
    rng, n = np.random.default_rng(1), 1200
    table = pd.DataFrame({"age": rng.integers(18, 80, n), "town": rng.integers(0, 40, n)})
    table["plan"], region = rng.choice(["Basic", "Pro"], n), rng.integers(0, 16, n)
    table["region"] = [f"Region {chr(65 + k)}, coast and islands" for k in region]
    value = region / 5 - 1.5 + (table["plan"] == "Pro") * (1 - table["age"] / 50)
    rating = np.digitize(value + rng.logistic(size=n), [-1, 1])
    return table.assign(rating=np.array(["Poor", "Fair", "Good"])[rating])


@pytest.fixture(scope="module")
def one_kernel(tmp_path_factory):
    """Runs the notebook with an edit, always in the same kernel, and gives what it showed."""
    folder = tmp_path_factory.mktemp("customers")
    with pd.ExcelWriter(folder / "two.xlsx") as book:
        customers().to_excel(book, sheet_name="Pilot", index=False)
        customers()[:600].to_excel(book, sheet_name="Wave 2", index=False)
    customers().to_pickle(folder / "frame.pickle")
    notebook = nbformat.read(NOTEBOOKS[9], 4)
    (marked,) = (cell for cell in notebook.cells if cell.source.startswith("DATA = "))
    usual = f"{marked.source}\nDATA = pd.read_pickle('frame.pickle')\n"
    usual += "FORMULA = 'rating ~ plan + age'; LEVELS = ['Poor', 'Fair', 'Good']\n"
    client = NotebookClient(notebook, resources={"metadata": {"path": folder}})

    def run(edit, goes_on=False):
        client.allow_errors = goes_on
        marked.source, outputs = usual + edit, []
        with suppress(CellExecutionError):
            for index, cell in enumerate(notebook.cells[:-2]):
                try:
                    client.execute_cell(cell, index)
                finally:
                    outputs += cell.get("outputs", [])
        assert not any(output.get("name") == "stderr" for output in outputs)
        texts = (o.get("text") or o.get("traceback") or o["data"]["text/plain"] for o in outputs)
        return "\n".join(map("".join, texts))

    with client.setup_kernel():
        yield run


def test_a_second_run_gives_its_warnings_again(one_kernel):
    for _ in range(2):
        assert "Dropped 1 of" in one_kernel("DATA.loc[0, 'age'] = np.nan")


SHOUTED = "DATA.loc[::9, 'plan'] = DATA['plan'].str.upper()"


@pytest.mark.parametrize(
    ("edit", "shows"),
    [
        (f"{SHOUTED}; RESPELL = {{'PRO': 'Pro', 'BASIC': 'Basic'}}", "References +plan = Basic"),
        (f"{SHOUTED}; CATEGORIES = ['plan']", "References +plan = BASIC"),
        (f"{SHOUTED}; RESPELL = {{'PRO': 'Pro', 'BASIC': 'Basic'}}", "Better than proportional"),
        ("DATA.loc[:6, 'age'] = 999", "age is fitted as a number, from .* to 999"),
        ("DATA.loc[:6, 'age'] = 999; CODES = {'Age': [999]}", "Observations +1,193"),
        (
            "DATA['age'] = DATA['age'].astype(object).mask(DATA.index < 2, 'ten')\n"
            "RESPELL = {'ten': 10}",
            "age is fitted as a number, from 10 ",
        ),
    ],
)
def test_the_advice_on_spellings_and_codes_works(one_kernel, edit, shows):
    assert re.search(shows, one_kernel(edit))


def test_the_sheet_can_be_chosen(one_kernel):
    shown = one_kernel("DATA = 'two.xlsx'; READING = {'sheet': 'Wave 2'}")
    assert "Warning" not in shown and re.search(r"Observations +600", shown)


def test_sixteen_regions_and_an_interaction(one_kernel):
    shown = one_kernel("FORMULA = 'rating ~ region + plan * age'")
    assert shown.count("<Figure") == 3 and "Better than proportional odds" in shown
    assert "The ratio for plan alone holds only where age is 0." in shown
    assert "The ratio for age alone holds only where plan is at its reference." in shown
    assert "plan: Pro vs Basic" in shown and "[T." not in shown
    assert "The ratio for region" not in shown and not re.search(r" 0\.0000?\b", shown[-3000:])


def test_an_assumption_that_was_not_tested_is_not_said_to_hold(one_kernel):
    shown = one_kernel("FORMULA += ' + (1 | town)'")
    assert "Not tested: plan, age" in shown and "No term was tested" in shown
    assert "Terms that fail" not in shown and "refit with CLUSTER and" in shown


@pytest.mark.parametrize("kind", ["object", "str", "'category'"])
def test_a_word_among_a_frames_numbers_is_missing_as_in_a_file(one_kernel, kind):
    ages = "DATA['age'].astype(object).mask(DATA.index < 7, 'Refused')"
    shown = one_kernel(f"DATA['age'] = {ages}.astype({kind})")
    assert re.search(r"Observations +1,?193", shown) and "age, per 10" in shown


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ("LEVELS[1] = 'Fiar'", "'Fair' and 'Fiar' one level, spelt two ways. Correct LEVELS"),
        ("DATA.loc[3, 'rating'] = 'Not sure'", "'Not sure'.*add them to MISSING"),
        ("LEVELS = None", r"to MISSING.*lowest first: LEVELS=\['Fair', 'Good', 'Poor'\]"),
        ("LEVELS = None; DATA['rating'] = np.resize([1, 2, 3, 99], 1200)", "code to CODES"),
        ("CATEGORIES = ['Regoin']", "Regoin, which is no column"),
        ("FORMULA += ' + age**2'", r"Write I\(age\*\*2\)"),
        (SHOUTED, "in RESPELL.*to CATEGORIES"),
        ("DATA['w'] = DATA['age'] / 7; COUNTS = 'w'", "in SAMPLING_WEIGHTS, not in COUNTS"),
        ("DATA['id'] = 1e18 + DATA['town']; CLUSTER = 'id'", r'READING\["text"\]'),
        ("DATA = 'two.xlsx'", r"""READING\["sheet"\]='Pilot'"""),
        ("DATA = 'two.xlsx'; READING = {'sheet_name': 'Pilot'}", "no option sheet_name.*sheet"),
        ("DATA = 'nowhere.csv'", "See DATA and READING in the marked cell"),
    ],
)
def test_a_slip_in_the_marked_cell_stops_in_two_lines(one_kernel, edit, said):
    shown = one_kernel(edit)
    assert shown.startswith("Stopped.") and re.search(said, shown) and shown.count("\n") == 1


def test_the_names_of_columns_may_have_another_letter_case(one_kernel):
    shown = one_kernel("DATA['w'] = 1 + DATA['town'] % 3; SAMPLING_WEIGHTS = 'W'; CLUSTER = 'TOWN'")
    assert "Better than proportional odds" in shown


def test_age_has_one_unit_and_dropped_rows_are_reported_once(one_kernel):
    shown = one_kernel("DATA.loc[:2, 'age'] = np.nan; FORMULA = 'rating ~ age * plan'")
    ratios = shown.partition("The ratio for")[2].partition("level")[0]
    assert ratios.count("per 10") == 2
    assert shown.count("Dropped 3") == 1


def test_separation_is_explained_in_the_marked_cells_terms(one_kernel):
    shown = one_kernel("DATA['vip'] = 1 * (DATA['rating'] == 'Good'); FORMULA += ' + vip'")
    assert "from FORMULA" in " ".join(shown.split()) and "alpha" not in shown


def test_after_a_stop_no_cell_reports_the_last_fit(one_kernel):
    assert "Observations" in one_kernel("")
    shown = one_kernel("DATA = 'nowhere.csv'", goes_on=True)
    assert set(re.findall(r"(?m)^\w+", shown)) == {"Stopped", "See"}
