import sys
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbf_evo.tables import read_for_training, read_table

PLAIN = "a,b,y\n1.5,2,red\n-3,4000.25,blue\n5,6,red\n"


def values(table):
    return [table.numbers(place).tolist() for place in range(table.width)]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , "),
        PLAIN.replace(",", "   "),
        PLAIN.replace(",", " ").replace(".", ","),
        "# " + PLAIN.replace(",", " "),
        PLAIN.replace("\n", ",\n\n,,,\n"),
        PLAIN.replace("4000.25", '"4,000.25"').replace("-3", "(3)"),
        "a;b;y\n1,5;2;red\n3-;4.000,25;blue\n5;6;red",
        "sep=|\n" + PLAIN.replace(",", "|"),
        "My survey; spring\n\n" + PLAIN,
        "Survey,,\nRows:,3,\n" + PLAIN,
        "inputs,,target\n" + PLAIN,
        PLAIN.replace("y\n", "y\nkg,m,\n") + "Total,4008.25,\n",
        PLAIN.replace("5,6", "a,b,y\n5,6") + "Source: me\n",
    ],
)
def test_one_table_saved_in_many_ways(saved, text):
    table = read_table(saved(text))
    assert table.names[: table.width] == ["a", "b", "y"]
    assert values(table) == [[1.5, -3, 5], [2, 4000.25, 6], ["red", "blue", "red"]]


def test_rows_are_numbered_as_in_an_editor_and_skipped_ones_are_named(saved):
    table = read_table(saved("Title\n\na,b\n1,2\n\n3,4\nSum,6\n"))
    assert table.rows.tolist() == [4, 6]
    assert table.notes == [
        "skipped row 1 above the table",
        "skipped row 7 ('Sum'), which is a total",
        "skipped the empty row 5",
    ]


@pytest.mark.parametrize(
    ("text", "has_header", "width", "rows"),
    [
        ("A_1  0.5 cp\nB_2  0.7 im\nC_3 0.1  cp\n", False, 3, 3),
        ("?,?,1\n2,3,4\n5,6,7\n", False, 3, 3),
        ("1,oops,3,4\n2,3,4,5\n5,6,7,8\n", False, 4, 3),
        ("My title\n1,2,3\n4,5,6\n", False, 3, 2),
        ("red,big\nblue,small\nred,small\n", False, 2, 3),
        ("colour,size\nblue,small\nred,small\n", True, 2, 2),
        ("0,1,2\n0.5,3,4\n5,6,7\n", True, 3, 2),
        ("x\n1,5\n2,5\n", True, 1, 2),
        ("wind speed\n1.5\n2\n", True, 1, 2),
        ("x,y\n1,5\n2,5\n", True, 2, 2),
        ("1,5\n2,5\n", False, 2, 2),
    ],
)
def test_the_header_is_told_from_the_rows(saved, text, has_header, width, rows):
    table = read_table(saved(text))
    assert (table.has_header, table.width, len(table.rows)) == (has_header, width, rows)


def test_options_settle_what_the_file_cannot(saved):
    path = saved("2020;2021\n1,234;5\n7;8\n")
    assert values(read_table(path, header=True, decimal=",")) == [[1.234, 7], [5, 8]]
    assert values(read_table(path, header=True, decimal=".")) == [[1234, 7], [5, 8]]
    with pytest.raises(
        ValueError, match=r"decimals or thousands \('1,234' in row 2\): set the option decimal"
    ):
        values(read_table(path))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        (PLAIN + "7,8\n9,9,red\n1,1,red\n", "row 5 has 2 cells, but most rows have 3"),
        (PLAIN + "7,8,9,red\n9,9,red\n1,1,red\n", "row 5 has 4 cells"),
        (PLAIN.replace("blue", '"blue'), "row 3 has a quotation mark"),
        ("é,b\n1,2\n".encode("latin-1"), "save it as UTF-8"),
        ("@relation r\n@attribute a real\n@data\n{0 1}\n", "row 4 is sparse"),
        ("@relation r\n@attribute a real\n@data\n1,2\n", "row 4 has 2 values"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(saved, text, message):
    with pytest.raises(ValueError, match=f"data.csv: .*{message}"):
        read_table(saved(text))


def test_excel(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in ([], ["Title"], ["code", "x", "day"], ["007", 0.1, datetime(2024, 1, 31)], ["NA", 2, None]):
        sheet.append([None, *row])
    book.save(path := tmp_path / "data.XLSX")
    table = read_table(path)
    assert table.names == ["code", "x", "day"]
    assert table.cells.tolist() == [["007", "0.1", "2024-01-31 00:00:00"], ["NA", "2", ""]]
    assert table.rows.tolist() == [4, 5]
    assert "'Data'" in table.notes[0]
    with pytest.raises(ValueError, match="unknown sheet 'data'"):
        read_table(path, sheet="data")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ImportError, match=r"\.\[excel\]"):
        read_table(path)


@given(
    st.lists(st.tuples(*[st.floats(-1e12, 1e12)] * 3), min_size=1, max_size=5),
    st.sampled_from([",.", ";.", ";,", "\t,", " ."]),
)
def test_what_pandas_writes_is_read_to_the_bit(tmp_path_factory, rows, marks):
    frame, path = pd.DataFrame(rows, columns=["a b", "c,d", "e"]), tmp_path_factory.getbasetemp() / "rows.csv"
    frame.to_csv(path, sep=marks[0], decimal=marks[1], index=False)
    table = read_table(path, decimal=marks[1])
    assert table.names == list(frame)
    assert values(table) == frame.to_numpy().T.tolist()


PIECES = [*'12,,;\n\n" .-?a', "0", "NA", "total", "1/2/2024", "inf", "@relation\n@attribute a real\n@data\n"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_text_is_read_or_refused_in_one_line(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("".join(pieces))
    try:
        data = read_for_training(path)
    except ValueError as error:
        assert str(error).startswith(str(path))
        assert "\n" not in str(error)
    else:
        assert len(data.X) == len(data.y) > 0
