import re

import numpy as np
import pytest

from rbf_evo.model.columns import Columns
from rbf_evo.tables import read_for_training

HOUSES = """\
Id,area,town,code,spare,price
1,50,Brno,007,,1.5
2,?,Praha,012,,2.5
3,70,Brno,007,,
4,big,Brno,012,,4.5
5,90,Praha,007,,5.5
6,95,Praha,007,,6.5
"""


def test_everything_decided_is_said(saved):
    data = read_for_training(saved(HOUSES), " PRICE")
    assert list(data.X) == ["area", "town", "code"]
    assert data.y.to_dict() == {2: 1.5, 3: 2.5, 5: 4.5, 6: 5.5, 7: 6.5}
    assert data.columns.sources == Columns.fit(data.X).sources
    notes = "\n".join(data.notes)
    for fact in (
        "read 6 rows and 6 columns",
        "task: regression of 'price'",
        "1 row without a target: row 4",
        "'Id', which looks like an id",
        "'spare', which has no values",
        "2 missing cells filled with the median, 90",
        "'big' in row 5",
        "2 categories ('007', '012')",
    ):
        assert fact in notes


def test_targets_drops_and_keeps_by_name_or_number(saved):
    data = read_for_training(saved(HOUSES), ["6", "area"], drop=[3], keep="id")
    assert (list(data.X), list(data.y), data.task) == (["Id", "code"], ["price", "area"], "regression")
    assert data.y.index.tolist() == [2, 6, 7]


@pytest.mark.parametrize(
    ("name", "cells", "task", "expected"),
    [
        ("y", "2 4 2 4", "classification", [2, 4, 2, 4]),
        ("y", "3 5 9 6", "regression", [3.0, 5.0, 9.0, 6.0]),
        ("Class", "0 1 2 1", "classification", [0, 1, 2, 1]),
        ("y", "a b NA b", "classification", ["a", "b", "b"]),
        ("y", "EU NA EU ?", "classification", ["EU", "NA", "EU"]),
        ("y", "1 2 x 1", "classification", ["1", "2", "x", "1"]),
        ("y", "01 02 01 03", "classification", ["01", "02", "01", "03"]),
        ("y", "1.5 2 oops 3", "regression", [1.5, 2.0, 3.0]),
    ],
)
def test_the_task_follows_the_target(saved, name, cells, task, expected):
    data = read_for_training(saved(f"x,{name}\n" + "".join(f"0.5,{cell}\n" for cell in cells.split())), name)
    assert (data.task, repr(data.y.tolist())) == (task, repr(expected))


def test_the_task_can_be_set(saved):
    assert read_for_training(saved("x,y\n1,2\n2,4\n"), "y", task="regression").y.dtype == float
    assert read_for_training(saved("x,y\n1,2\n2,4\n3,5\n"), "y", task="classification").y.dtype == np.int64


def test_the_name_of_the_target_reveals_a_header_of_numbers(saved):
    data = read_for_training(saved("400,410,420,kind\n1,2,3,a\n4,5,6,b\n7,8,9,a\n"), "kind")
    assert list(data.X) == ["400", "410", "420"]


def test_ids_with_no_header_and_measurements_that_resemble_them(saved):
    def inputs(first):
        return list(read_for_training(saved("".join(f"{first(i)},{i % 3},{i}.5\n" for i in range(20)))).X)

    assert inputs(lambda i: 1_000_025 + 37 * i) == inputs("P{}_X".format) == inputs(str) == ["column2"]
    assert inputs(lambda i: 20 + 3 * i) == inputs(lambda i: 1_700_000_000 + i) == ["column1", "column2"]


def test_arff_and_keel(saved):
    data = read_for_training(
        saved(
            "% a comment\n@RELATION cars\n@attribute speaker integer [0, 9]\n@attribute grade{1, 2, 3}\n"
            "@attribute 'top speed' real\n@attribute make {'a, b', c}\n@attribute doors {2, 4}\n"
            "@inputs 'top speed', make, doors\n@outputs grade\n@data\n"
            "1, 1, 1.5, 'a, b', 2\n% another\n2,2,<null>,c,4\n3,3,?,\"a, b\",2\n"
        )
    )
    assert (data.task, data.y.to_dict()) == ("classification", {11: 1, 13: 2, 14: 3})
    assert [(column.name, column.levels, column.gaps) for column in data.columns.sources] == [
        ("top speed", (), 2),
        ("make", ("a, b",), 1),
        ("doors", ("2",), 1),
    ]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (HOUSES, {"target": "prize"}, "did you mean 'price'"),
        (HOUSES, {"target": 0}, "numbered from 1 to 6"),
        (HOUSES, {"target": 6, "drop": "price"}, "both a target and dropped"),
        (HOUSES, {"target": "town", "task": "regression"}, "must hold numbers, but has 'Brno' in row 2"),
        (HOUSES, {"target": [3, 4], "task": "classification"}, "one target"),
        (HOUSES, {"target": "spare"}, "no row has a value"),
        ("1,2\n3,4\n", {"target": "y"}, "no header"),
        ("a,a,y\n1,2,3\n", {}, "2 columns named 'a'"),
        ("a,y\n1,x\n2,x\n", {}, "only one class"),
        ("a,y\n1,2\ninf,3\n", {}, "infinity in row 3, column 'a'"),
        ("a,y\n" + "".join(f"{i} kg,{i}\n" for i in range(9)), {}, "unit \\('0 kg' in row 2"),
    ],
    ids=range(11),
)
def test_mistakes_name_the_cause(saved, text, options, message):
    with pytest.raises(ValueError, match=message):
        read_for_training(saved(text), **options)


def test_weights_and_groups_follow_the_rows_that_have_a_target(saved):
    path = saved("x,w,site,y\n1,2,a,1.5\n2,,,\n3,0.5,b,2.5\n4,1,a,4\n")
    data = read_for_training(path, sample_weight="W", groups=3)
    assert (list(data.X), data.sample_weight.tolist()) == (["x"], [2, 0.5, 1])
    assert data.groups.tolist() == ["a", "b", "a"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": "w"}, "'-1' in row 3, '' in row 4"),
        ({"groups": "w"}, "must give each row a group, but has '' in row 4"),
        ({"groups": "y"}, "not a target"),
    ],
)
def test_unusable_weights_and_groups(saved, options, message):
    with pytest.raises(ValueError, match=message):
        read_for_training(saved("x,w,y\n1,2,1.5\n2,-1,2\n3,,2.5\n"), **options)


def test_commas_part_columns_unless_a_name_has_them(saved):
    path = saved('a,b,"a,c",c,d\n1,2,3,4,5\n2,3,4,5,6\n4,5,6,7,9\n')
    assert list(read_for_training(path, "a, B").y) == ["a", "b"]
    assert read_for_training(path, "a,c").y.tolist() == [3, 4, 6]


def test_signed_labels_stay_as_written_unless_they_are_mixed(saved):
    assert read_for_training(saved("x,y\n1,+1\n2,-1\n3,+1\n")).y.tolist() == ["+1", "-1", "+1"]
    assert read_for_training(saved("x,y\n1,+1\n2,-1\n3,1\n")).y.tolist() == [1, -1, 1]


def test_a_lone_unit_and_full_width_digits(saved):
    data = read_for_training(saved("a,b,y\n-,,$\n７６．１,2,3.5\n4,5,6.5\n7,8,9.5\n"))
    assert data.X["a"].tolist() == [76.1, 4, 7]
    assert "units, in row 2" in data.notes[1]


def test_serial_numbers_with_a_stray_word_are_still_ids(saved):
    rows = [f"{100000 + 7 * row},{row % 5},{row / 3}" for row in range(30)]
    rows[4] = "#REF!,1,2.5"
    assert list(read_for_training(saved("\n".join(rows))).X) == ["column2"]


def test_what_arff_declares_is_final(saved):
    head = "@relation r\n@attribute n real % a count\n@attribute s string\n"
    head += "@attribute d date \"dd/MM/yy 'at' HH\"\n"
    rows = "007,1,'01/02/24 at 06',1 % checked\n1.001,1,?,NA,{2.5}\n3,'5%','02/02/24 at 00',2\n4,'5%',?,2\n"
    data = read_for_training(saved(head + "@attribute class {1,2,NA}\n@data\n" + rows))
    assert (data.y.tolist(), data.sample_weight.tolist()) == (["1", "NA", "2", "2"], [1, 2.5, 1, 1])
    assert data.X.iloc[0].tolist() == [7, "1", "2024-02-01T06:00:00"]
    assert [it.kind for it in data.columns.sources] == ["number", "category", "date"]
    assert data.columns.sources[1].levels == ("1", "5%")
    numeric = saved("@relation r\n@attribute x real\n@attribute class real\n@data\n1,0\n2,1\n3,0\n")
    assert read_for_training(numeric).task == "regression"


@pytest.mark.parametrize(("names", "row"), [("id,y", "{},{}"), ("name,y", "n{},{}"), ("id,x,y", "{},1,{}")])
def test_a_file_with_no_usable_input_is_refused(saved, names, row):
    with pytest.raises(ValueError, match="no usable input"):
        read_for_training(saved("\n".join([names, *(row.format(k, k / 3) for k in range(20))])))


def test_the_encoding_holds_no_unused_value_nor_the_text_of_one_row(saved):
    rows = [f"{70001 + k},{880000 + k},{k % 17},{'ab'[k % 2]},{k / 4}" for k in range(40)]
    rows[3:6] = "70004,880003,secret,a,1", "70005,880004,1,secret b,1", "70006,880005,1,a,secret c"
    data = read_for_training(saved("\n".join(["id,pay,x,town,y", "-,secret,m,,kg", *rows])), drop="pay")
    assert "'secret' in row 6" in "".join(data.notes)
    assert not re.search(r"secret|700\d\d|8800\d\d", repr(data.columns))


def test_a_code_that_one_row_has_is_no_bound_of_a_span(saved):
    data = read_for_training(saved("zip,y\n" + "00501,1.5\n00602,2\n" * 3 + "98765,3\n"))
    assert data.columns.layout.spans[0] == (501, 602)
