import zipfile
from datetime import date, datetime, timedelta

import openpyxl
import pytest

from fastclust.cli.tables.features import choose_features
from fastclust.cli.tables.reading import read_table

ROWS = [["name", "x", "y"], ["a", 1.5, 2], ["b", 2.5, 7], ["c", 4.5, 3], ["d", 0.5, 9]]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "book.xlsx"


def book_of(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def read(book, path, **options):
    book.save(path)
    return read_table(path, **options)


def rewrite(path, member, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).replace(b" />", b"/>") for name in archive.namelist()}
    parts[member] = parts[member].replace(b"<v></v>", b"<v/>")
    assert old in parts[member]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (parts | {member: parts[member].replace(old, new)}).items():
            archive.writestr(name, content)


def test_hidden_sheets_and_styled_covers_are_not_chosen(path):
    book = book_of(ROWS)
    cover, hidden = book.create_sheet("Cover", 0), book.create_sheet("Lookup")
    for row in range(1, 30):
        cover.cell(row, 20).number_format = "0.0"
        hidden.append([row / 7, row * row, 3])
    hidden.sheet_state = "hidden"
    assert read(book, path).cells.shape == (4, 3)
    assert len(read_table(path, sheet="lookup")) == 29
    with pytest.raises(ValueError, match="'Cover' is empty"):
        read_table(path, sheet="Cover")


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (501, "00000", "00501"),
        (123456, "000", "123456"),
        (5011234, r"00000\-0000", "00501-1234"),
        (0.123456789012345, "0.0", "0.123456789012345"),
        (0.125, "0%", "0.125"),
        (1234567890123456, "General", "1234567890123456"),
        (1.23456789012346e17, "0", "123456789012346000"),
        (True, "General", "TRUE"),
        (date(2020, 3, 1), "d/m/yy", "2020-03-01"),
        (datetime(2020, 3, 1), "d/m/yy h:mm", "2020-03-01 00:00:00"),
        (timedelta(hours=26, minutes=5), "[h]:mm", "26:05:00"),
        ("#DIV/0!", "General", "#DIV/0!"),
    ],
)
def test_a_cell_is_as_shown_but_unrounded(path, value, style, shown):
    book = book_of(ROWS)
    book.active["A3"], book.active["A3"].number_format = value, style
    assert read(book, path).cells["name"].to_list() == ["a", shown, "c", "d"]


def test_error_cells_leave_their_rows_unlabelled(path):
    table = read(book_of([["x", "y"], ["#DIV/0!", 1], [], [1.5, 2], ["#N/A", 5], [2.5, 7], [4, 3]]), path)
    assert table.lines.tolist() == [2, 4, 5, 6, 7]
    assert choose_features(table, None, {}).rows.tolist() == [1, 3, 4]


@pytest.mark.parametrize("stored", [b"<v/>", b"<v>0</v>"])
def test_a_formula_that_was_never_computed_is_refused(path, stored):
    book_of([*ROWS, ["e", "=B2*2", 1]]).save(path)
    rewrite(path, SHEET, b"<v/>", stored)
    with pytest.raises(ValueError, match="B6, have no stored value"):
        read_table(path)


@pytest.mark.parametrize(
    ("stored", "cell"), [(b"><f>B2</f><v>0</v>", "0"), (b' t="str"><f>B2</f><v/>', None)]
)
def test_a_computed_formula_gives_its_value(path, stored, cell):
    book_of([*ROWS, ["e", "=B2", 1]]).save(path)
    rewrite(path, SHEET, b"><f>B2</f><v/>", stored)
    rewrite(path, "xl/workbook.xml", b'fullCalcOnLoad="1"', b"")
    assert read_table(path).cells["x"][-1] == cell


def test_merged_cells_name_their_columns_and_rows(path):
    top = [["Survey"], ["Site", "Height", None, "Weight"], [None, "min", "max", "min", "max"]]
    book = book_of([*top, ["a", 1, 2, 3, 4], [None, 5, 6, 7, 8], ["b", 2, 4, 6, 9]])
    for area in ("A1:E1", "A2:A3", "B2:C2", "D2:E2", "A4:A5"):
        book.active.merge_cells(area)
    cells = read(book, path).cells
    assert cells.columns == ["Site", "Height min", "Height max", "Weight min", "Weight max"]
    assert cells["Site"].to_list() == ["a", "a", "b"]

    book = book_of([["name", "size"], ["a", 1, 2, 3], ["b", 5, 6, 8]])
    book.active.merge_cells("B1:D1")
    assert read(book, path).cells.columns == ["name", "size", "size_2", "size_3"]


@pytest.mark.parametrize(
    ("member", "old", "new"),
    [
        (SHEET, b"</sheetData>", b""),
        (SHEET, b"<v>7</v>", b"<v>x</v>"),
        ("xl/workbook.xml", b'sheetId="1"', b'sheetId="x"'),
        ("[Content_Types].xml", b"sheet.main", b"other"),
    ],
)
def test_a_damaged_workbook_is_refused_in_one_line(path, member, old, new):
    book_of(ROWS).save(path)
    rewrite(path, member, old, new)
    with pytest.raises(ValueError, match=r"^book.xlsx: it is damaged[^\n]*$"):
        read_table(path)
