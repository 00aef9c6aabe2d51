from dataclasses import replace

import pandas as pd
import pytest
from oracle import random_network

from rbf_evo.model.columns import Columns, Layout
from rbf_evo.tables import delimited, outline, read_for_prediction, read_for_training, stream_for_prediction

HEADERLESS = "".join(f"{100_000 + 77 * i},{i % 10},{20 + i},{2 + i % 2 * 2}\n" for i in range(20))
NAMED = "grade;x;y\n" + "1;1,5;1,1\n2;2,5;2,2\nx;3,5;3,3\n" * 2


@pytest.fixture
def reader(saved, rng):
    def read(training, text, **options):
        columns = read_for_training(saved(training), **options).columns
        data = read_for_prediction(saved(text), random_network(rng, d=len(columns.owners), columns=columns))
        return columns.read(data.X)[0].tolist(), "\n".join(data.notes)

    return read


@pytest.mark.parametrize(
    "text",
    ["grade;x;y\n2;1,234;\n", "X , Grade\n1.234,2\n", "Title\nnote;x;grade\nhi;1,234;2\n", "2;1,234\n"],
)
def test_any_order_with_or_without_target_and_header(reader, text):
    assert reader(NAMED, text)[0] == [[0, 1, 0, 1.234]]


def test_each_row_read_gives_a_row_and_odd_cells_are_named(reader):
    inputs, notes = reader(NAMED, "x,grade\noops,1\n\n1,new\n,x\n")
    assert inputs == [[1, 0, 0, 2.5], [1 / 3, 1 / 3, 1 / 3, 1], [0, 0, 1, 2.5]]
    for fact in ("'oops' in row 2", "'new' in row 4", "filled in row 5", "empty row 3"):
        assert fact in notes


@pytest.mark.parametrize("text", ["100077,3,25,2", "100077,3,25,", "100077,3,25", "3,25,4", "3,25", "3,25,"])
def test_with_no_header_the_id_and_the_target_may_be_absent(reader, text):
    inputs, notes = reader(HEADERLESS, text)
    assert inputs == [[3, 25]]
    assert "by position" in notes


@pytest.mark.parametrize(
    ("training", "text", "options", "message"),
    [
        (NAMED, "x,other\n1,2\n", {}, "no column 'grade'"),
        ("a,A\n1,2\n3,5\n4,9\n", "A\n1\n", {"target": "A"}, "no column 'a'"),
        (HEADERLESS, "1,2,3,4,5\n", {}, "should have 2 or 3 or 4"),
        ("1,2,3\n3,1,2\n2,3,1\n", "2,2\n", {"drop": 1}, "without 'column3', or without 'column1'"),
    ],
    ids=range(4),
)
def test_columns_are_never_guessed(reader, training, text, options, message):
    with pytest.raises(ValueError, match=message):
        reader(training, text, **options)


def test_a_network_fitted_to_an_array_takes_just_its_numbers(saved, rng):
    network = random_network(rng, d=2)
    assert read_for_prediction(saved("a,b\n1,2\n"), network).X.to_numpy().tolist() == [[1, 2]]
    with pytest.raises(ValueError, match="just the 2 inputs"):
        read_for_prediction(saved("1,2,3\n"), network)
    with pytest.raises(ValueError, match="'\\?' in row 2"):
        read_for_prediction(saved("1,2\n3,?\n"), network)


@pytest.fixture
def streamed(saved, rng, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 500)
    monkeypatch.setattr(outline, "_CHUNK_CELLS", 50)
    columns = read_for_training(saved("day,x,y\n1/31/2024,1,1\n2/13/2024,2,2\n2/14/2024,4,3\n")).columns
    network = random_network(rng, d=len(columns.owners), columns=columns)
    return lambda text: list(stream_for_prediction(saved("day,x\n" + text), network))


def test_chunks_share_the_order_of_dates_and_their_notes(streamed):
    chunks = streamed("31/01/2024,1\n" + "01/02/2024,\n" * 600)
    assert len(chunks) > 2
    assert pd.concat([it.X for it in chunks])["day"].dt.month.tolist() == [1] + [2] * 600
    assert chunks[-1].notes == [
        "column 'x' has missing cells, filled in rows 3, 4, 5, 6, 7, 8, 9, 10 and 592 more"
    ]


def test_a_late_date_that_contradicts_the_earlier_reading_is_an_error(streamed):
    with pytest.raises(ValueError, match="another order of day and month"):
        streamed("01/02/2024,1\n" * 600 + "31/01/2024,1\n")


def test_a_version_1_layout_tells_columns_by_the_ranges_of_dropped_ones(saved, rng):
    spans = ((500.0, 600.0), (0.0, 9.0), (0.0, 9.0))
    layout = Layout(("a", "b", "y"), ("dropped", "input", "target"), spans, False, None)
    network = random_network(rng, d=1, columns=replace(Columns.fit(pd.DataFrame({"b": [1]})), layout=layout))
    assert [read_for_prediction(saved(it), network).X["b"].item() for it in ("550,3", "4,5")] == [3, 4]
