import csv
import math
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.tables import read_table, write_table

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
