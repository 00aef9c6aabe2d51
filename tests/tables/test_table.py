import sys
from datetime import datetime, time, timedelta
from itertools import accumulate
from math import nan
from unittest.mock import patch

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal, assert_equal

from rbf_evo.tables import delimited, outline, read_for_training, read_table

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
        "# a note, on it, too\n" * 300 + "# " + PLAIN,
        "# wind tunnel run\n" + PLAIN.replace(",", " "),
        "# a,b,y\n# -,-,-\n" + PLAIN[6:],
        PLAIN.replace("5,6", "#7,7,red\n  # 8,8,red\n5,6") + "# the end",
        PLAIN.replace("5,6,red", "5,6,red # checked").replace("blue", "blue # once, or twice"),
        PLAIN.replace("1.5", "0.15D+01")
        .replace("-3", "-.3d1")
        .replace("6", "6.0+000")
        .replace("\n5", "\n5D+0"),
        PLAIN.encode("utf-16"),
        ("\ufeff" + PLAIN).encode("utf-16-be"),
    ],
)
def test_one_table_saved_in_many_ways(saved, text):
    table = read_table(saved(text))
    assert table.names[: table.width] == ["a", "b", "y"]
    assert values(table) == [[1.5, -3, 5], [2, 4000.25, 6], ["red", "blue", "red"]]


def test_rows_are_numbered_as_in_an_editor_and_skipped_ones_are_named(saved):
    table = read_table(saved("Title\n\na,b\n1,2\n\n3,4\nSum,6\n"))
    assert table.rows.tolist() == [4, 6]
    assert table.remarks.lines() == [
        "skipped the text above the table in row 1",
        "skipped a total in row 7",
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
        ("0,1,2,y\n0.5,3,4,1\n5,6,7,2\n", True, 4, 2),
        (",0,y\n0,3,a\n1,6,a\n2,4,b\n3,3,b\n", True, 3, 4),
        ("0,Ann\n1,Bob\n2,Cy\n", False, 2, 3),
        ("flat,x,y\nFlat # 5,1,2\nFlat # 6,2,3\n", True, 3, 2),
        ("x\ty\tlot\n1\t2\t#12\n3\t4\t#13\n", True, 3, 2),
        ("lot,y\n# 12,1\n# 13,2\n", True, 2, 2),
        ("a b\n1 2 #ok\n3 4 #ok\n", True, 2, 2),
        ("0,1,2,red\n5,3,4,red\n5,6,7,blue\n", False, 4, 3),
        ('"a" "y"\n"Fiat 128" 2.5 1\n"Volvo" 3 4\n', True, 3, 2),
        ("#,x,y\n1,2,3\n2,4,5\n", True, 3, 2),
        ("colour,y\n#ff0000,1\nred,2\n#red,3\n#N/A,4\n", True, 2, 3),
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
        ("a,b\n1,2\n".encode("utf-16-le"), "set the option encoding"),
        ("a,b\n1.5,2,3\n4.5,5,6\n", "row 1 has 2 cells"),
        ("+1 1:0.5 3:2\n-1 2:7\n", "libsvm"),
        ("1 2:10 3:200\n0 4:700\n", "libsvm"),
        ("@relation r\n@attribute a real\n@data\n{0 1}\n", "row 4 is sparse"),
        ("@relation r\n@attribute a real\n@data\n1,2\n", "row 4 has 2 values"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(saved, text, message):
    with pytest.raises(ValueError, match=f"data.csv: .*{message}"):
        read_table(saved(text))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_text_past_ascii_may_start_anywhere(saved, encoding):
    path = saved(("x,town\n" + "1234567890.5,Brno\n" * 20_000 + "2,Besançon €\n").encode(encoding))
    assert read_table(path).words(1).iloc[-1] == "Besançon €"


def test_the_encoding_and_a_preamble_can_be_given(saved):
    path = saved("1,2\n3,4\nměsto,y\nPlzeň,5\n".encode("cp1250"))
    table = read_table(path, encoding="cp1250", skip=2)
    assert (table.names, table.words(0).to_dict()) == (["město", "y"], {4: "Plzeň"})
    for options in ({"encoding": "klingon"}, {"encoding": "utf-8"}, {"skip": -1}):
        with pytest.raises(ValueError, match=next(iter(options))):
            read_table(path, **options)


def test_a_hash_within_text_is_text(saved):
    assert values(read_table(saved("y,flat\n1,Flat # 5\n2,Flat #6\n3,C#\n")))[1] == [
        "Flat # 5",
        "Flat #6",
        "C#",
    ]


#: Lines, each with the cells that it holds, if any.
LINES = {
    "1.5;b;2\n": ["1.5", "b", "2"],
    ' 3 ;"c;""d""";\n': ["3", 'c;"d"', ""],
    '4; "e";5\n': ["4", "e", "5"],
    '6;"f\n# g;1\n\n7;h;8\ni";9\n': ["6", "f\n# g;1\n\n7;h;8\ni", "9"],
    '7;12" pipe;1 # a remark\n': ["7", '12" pipe', "1"],
    '8;3" pipe;"j\nk"\n': ["8", '3" pipe', "j\nk"],
    "8;k;9;;\n": ["8", "k", "9"],
} | dict.fromkeys(["\n", ";;\n", "#1;b;2\n", "x;t;y\n"])


@given(st.lists(st.sampled_from(list(LINES)), max_size=60), st.integers(1, 80))
@settings(max_examples=60, deadline=None)
def test_blocks_may_end_anywhere(tmp_path_factory, lines, size):
    lines, path = ["x;t;y\n", *["1.5;b;2\n"] * 220, *lines], tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_text("".join(lines) + "Total;;9\n\n")
    with patch.object(delimited, "_BLOCK_CHARACTERS", size), patch.object(outline, "_CHUNK_CELLS", 10):
        table = read_table(path)
    starts = accumulate((line.count("\n") for line in lines), initial=1)
    cells = zip(*(table.words(place) for place in range(3)), strict=True)
    expected = {row: LINES[line] for row, line in zip(starts, lines, strict=False) if LINES[line]}
    assert dict(zip(table.rows, map(list, cells), strict=True)) == expected


@pytest.mark.parametrize(
    ("cell", "value"),
    [("", nan), ("NA", nan), (" 7 ", 7), ("nan", nan), ("(3)", -3), ("1,234", 1234), ("oops", "oops")],
)
def test_an_odd_cell_far_down_a_column_of_fractions(saved, cell, value):
    column = [k / 7 for k in range(300)]
    table = read_table(saved("".join(f"{it};2\n" for it in [*column, cell, 0.25]) + ";\n"))
    assert_equal(table.numbers(0).tolist(), [*column, value, 0.25])
    assert table.words(0).iloc[-1] == "0.25"


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def test_a_workbooks_types_are_final(tmp_path):
    rows = [
        [1.001, "1,5", time(8, 30), 1],
        [2.002, 1.234, timedelta(hours=30), "#DIV/0!"],
        [3.003, "2.000,5", time(0), 3],
    ]
    table = read_table(workbook(tmp_path / "data.xlsx", [["a", "b", "t", "y"], *rows]))
    assert_array_equal(
        values(table), [[1.001, 2.002, 3.003], [1.5, 1.234, 2000.5], [30600, 108000, 0], [1, float("nan"), 3]]
    )


def test_a_formula_with_no_stored_value_is_named_if_its_column_is_used(tmp_path):
    rows = [["x", "y", "twice"], *([k, k + 0.5, f"=2*A{k}"] for k in range(2, 8)), ["Total", "=SUM(B2:B7)"]]
    path = workbook(tmp_path / "data.xlsx", rows)
    with pytest.raises(ValueError, match="'twice' has a formula with no stored value in row 2"):
        read_for_training(path)
    assert len(read_for_training(path, "y", drop="twice").y) == 6


def test_excel(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in ([], ["Title"], ["code", "x", "day"], ["007", 0.1, datetime(2024, 1, 31)], ["NA", 2, None]):
        sheet.append([None, *row])
    book.save(path := tmp_path / "data.XLSX")
    table = read_table(path)
    assert table.names == ["code", "x", "day"]
    words = [table.words(place).tolist() for place in range(3)]
    assert words == [["007", "NA"], ["0.1", "2"], ["2024-01-31 00:00:00", ""]]
    assert table.rows.tolist() == [4, 5]
    assert "'Data'" in table.remarks.lines()[0]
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
