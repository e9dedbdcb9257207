"""Write the files that the tests read."""

import csv
import io
import zipfile

import openpyxl


def workbook(merge=(), **sheets):
    """A workbook's bytes. The sheet called "hidden" is hidden, and the last has the merges."""
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        page.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            page.append(row)
    for cells in merge:
        page.merge_cells(cells)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def edited(book, old, new):
    """The workbook with some of its XML replaced, for what openpyxl cannot write."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as source, zipfile.ZipFile(file, "w") as target:
        assert any(old in source.read(name) for name in source.namelist())
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def saved(rows, form):
    """Rows of text as "csv", as "utf-16 tsv" or as "xlsx", where digits are numbers."""
    if form == "xlsx":
        return workbook(data=[[_stored(cell) for cell in row] for row in rows])
    file = io.StringIO()
    csv.writer(file, delimiter="," if form == "csv" else "\t").writerows(rows)
    return file.getvalue().encode("utf-8" if form == "csv" else "utf-16")


def _stored(cell):
    if cell.isdigit() and str(int(cell)) == cell:
        return int(cell)
    return cell or None
