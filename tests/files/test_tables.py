import csv
import math
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.tables import read_table, write_table
from seewhy.files.totals import total_rows

CLEAN = "name,Mean Score,n\nZoë,1.5,1200\n007,-2.25,3\n"


def workbook(**sheets):
    book = Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer := BytesIO())
    return buffer.getvalue()


ROWS = [["name", "Mean Score", "n"], ["Zoë", 1.5, 1200], ["007", -2.25, 3]]
OTHER_SCRIPTS = [("cp1251", "Иванов"), ("gbk", "张伟"), ("cp932", "テスト"), ("cp949", "김민수")]


@pytest.mark.parametrize(
    "saved",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", ",\n", "\n\n,,\n")),
        *(CLEAN.replace(",", separator) for separator in ("\t", ";", "|", " , ")),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200", '"1,200"').replace("-", "−"),
        CLEAN.replace("1.5", '"1,5"').replace("-2.25", '"-2,25"'),
        CLEAN.replace("Mean Score", "MEAN_SCORE").replace("ë", "e\u0308"),
        CLEAN.replace("007", "name,Mean Score,n\n007"),
        "Results of the pilot\n\n" + CLEAN,
        "Results of the pilot,,\nExported,Monday,\n" + CLEAN,
        '"name "\t"Mean Score "\t"n "\t\n"Zoë"\t"1.5"\t"1200"\t\n"007"\t"-2.25"\t"3"\t\n',
        "sep=;\n" + CLEAN.replace(",", ";"),
        workbook(data=ROWS),
        workbook(empty=[], data=[["Results"], [], *ROWS]),
    ],
)
def test_a_table_as_people_save_it(saved):
    table = read_table(saved if isinstance(saved, bytes) else saved.encode())
    assert table.texts(table.column("name")) == ["Zoë", "007"]
    assert table.numbers(table.column("mean score")).tolist() == [1.5, -2.25]
    assert table.numbers("n").tolist() == [1200, 3]


@pytest.mark.parametrize("saved", [b"a,b\nx,1.125\ny,500\n", workbook(t=[["b"], [1.125], [500]])])
def test_three_decimals_are_taken_as_such_where_they_cannot_be_thousands(saved):
    assert read_table(saved).numbers("b").tolist() == [1.125, 500]


def edited(edit):
    book = Workbook()
    for row in [[], [None, "id", "group", "y"], *([None, n, "a", n] for n in range(4))]:
        book.active.append(row)
    edit(book.active)
    book.save(buffer := BytesIO())
    return read_table(buffer.getvalue(), expected=["id", "y"], max_rows=10**7)


def test_a_workbook_with_merged_cells_a_side_note_and_a_hidden_sheet():
    def edit(sheet):
        sheet.parent.copy_worksheet(sheet).sheet_state = "hidden"
        sheet["C5"], sheet["G4"] = "b", "ask Ann"
        sheet["XFD1048576"].number_format = "0.00"
        for cells in "C3:C4", "C5:C6":
            sheet.merge_cells(cells)

    table = edited(edit)
    assert (table.texts("group"), table.lines) == ([*"aabb"], [3, 4, 5, 6])


def test_a_stray_cell_is_refused_before_it_costs_gigabytes():
    with pytest.raises(LimitError, match="far from its table, such as CA1000000"):
        edited(lambda sheet: sheet.cell(1_000_000, 79, "x"))


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("Total,,9\n", ["Total"]),
        ("\n,Mittelwert,2\n,SD,1\nNote: made up\n", ["Mittelwert", "SD"]),
        ("M,,2\nSD,,1\n", ["M", "SD"]),
        ("SD,a,1\n", []),
        ("Max,a,1\nMax,b,1\nSe,a,1\n", []),
        ("mean,a,1\nsharp,a,1\nmean,b,1\n", []),
    ],
)
def test_rows_of_totals_are_told_from_data(ending, expected):
    table = read_table(f"id,group,y\nAB,a,1\nCD,a,2\nEF,b,3\nGH,b,3\n{ending}".encode())
    assert list(total_rows(table).values()) == expected


def test_expected_names_pick_the_header_and_the_sheet():
    notes = [["about", "this", "file"], ["a", "b", "c"]]
    assert len(read_table(workbook(notes=notes, data=notes + ROWS), expected=["name", "n"])) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("sample", range(200, 224, 4))
def test_the_sample_that_decides_the_encoding_may_end_anywhere(monkeypatch, encoding, sample):
    monkeypatch.setattr("seewhy.files.text._SAMPLE_BYTES", sample)
    assert set(read_table(("a,b\n" + "1,街道é\n" * 99).encode(encoding)).texts("b")) == {"街道é"}


def test_missing_values():
    table = read_table(b"a,b\n1,\n2,.\n3,NA\n4\n5,6\n")
    assert [math.isnan(value) for value in table.numbers("b")] == [True] * 4 + [False]


def test_a_lone_column_keeps_its_decimal_commas_and_its_phrases():
    assert read_table(b"score\n1,5\n2,25\n").numbers("score").tolist() == [1.5, 2.25]
    assert read_table(b"full name\nAnn Lee\n").texts("full name") == ["Ann Lee"]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"a;b\n1;2\n\n3;1,234\n", "line 4, column b: '1,234' could have a decimal mark"),
        (b"a;b\n1;1.5\n2;2,5\n3;1.234\n", "could have a decimal mark"),
        (b"a;b\nx;1.024\n", "could have a decimal mark"),
        (b"a\tb\n0,5\t1,301\n1,5\t876\n", "line 2, column b: '1,301' could have"),
        (b"a\tb\n0.5\t876\n1.5\t1.301\n", "line 3, column b: '1.301' could have"),
        (workbook(data=[["a", "b"], [1, 876], [2, "1.301"]]), "'1.301' could have"),
        *((f"a,b\n{name},1\n".encode(code), "save it as UTF-8") for code, name in OTHER_SCRIPTS),
        (b"a,b\n" + b"1,2\n" * 200 + b"1," * 2**20, "is not a table"),
        (b"b" + b",a" * 16_384, "more than 16,384 columns"),
        (b"a,b\n1,two\n", "line 2, column b: 'two' is not a number"),
        (b"a,b\n1,inf\n", "not a number"),
        (b"a,b\nx,1\ny,2\nz,1,5\nw,3\nv,4\n", "line 4: 3 cells under a header of 2"),
        (b'a,b\n1,"2\n3,4\n', "quote that is not closed"),
        (b"a,b,b\n1,2,3\n", "2 columns 'b'"),
        (b"a,c\n1,2\n", "no column 'b'; it has: a, c"),
        (b"\n\n", "is empty"),
        (b"PK\x03\x04broken", "not a readable workbook"),
        (workbook(one=ROWS, two=ROWS), r"several sheets \(one, two\)"),
    ],
    ids=lambda value: str(value)[:30] * isinstance(value, str),
)
def test_what_is_wrong_or_ambiguous_is_named(saved, message):
    with pytest.raises(InvalidInputError, match=message):
        table = read_table(saved, "scores.csv")
        table.numbers(table.column("b"))


@pytest.mark.parametrize("saved", [CLEAN.encode(), workbook(data=ROWS)])
def test_the_limit_on_rows(saved):
    assert len(read_table(saved, max_rows=2)) == 2
    with pytest.raises(LimitError, match="more than 1 rows"):
        read_table(saved, max_rows=1)


def test_a_missing_file(tmp_path):
    with pytest.raises(InvalidInputError, match=r"cannot read .*absent\.csv"):
        read_table(tmp_path / "absent.csv")


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    row = ["=1+1", "@a", "+b", "-c", " =d", "\te", "-1.5", -2.0, None, math.nan, 0.1]
    write_table(tmp_path / "t.csv", ["=head"], [row])
    assert list(csv.reader((tmp_path / "t.csv").read_text().splitlines())) == [
        ["'=head"],
        ["'=1+1", "'@a", "'+b", "'-c", "' =d", "'\te", "-1.5", "-2", "", "", "0.1"],
    ]


@given(
    st.lists(
        st.tuples(
            st.text("a=-+@'\",;1é\n").map(str.strip),
            st.floats(allow_nan=False, allow_infinity=False),
        ),
        min_size=1,
    )
)
def test_what_is_written_is_read_back(tmp_path_factory, rows):
    write_table(path := tmp_path_factory.getbasetemp() / "t.csv", ["text", "number"], rows)
    table = read_table(path, expected=["text", "number"])
    assert list(zip(table.texts("text"), table.numbers("number"), strict=True)) == rows
