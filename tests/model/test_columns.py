import pickle
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rbf_evo.data.dataset import make_dataset
from rbf_evo.model.arrays import is_table
from rbf_evo.model.columns import CellWarning, Columns

pytestmark = pytest.mark.filterwarnings("error")
JANUARY_31 = datetime(2024, 1, 31, tzinfo=UTC).timestamp()


def fitted(**cells):
    """Fitted to two copies of the cells, since a category needs two rows."""
    return Columns.fit(pd.concat([pd.DataFrame(cells)] * 2))


def encoded(columns, **cells):
    return columns.encode(pd.DataFrame(cells)).tolist()


def test_each_kind_of_column():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 5, 9], "Int64"),
            "ok": pd.array([True, False, None, True], "boolean"),
            "colour": ["red", "blue", None, "green"],
            "sex": pd.Categorical([2, 1, 1, 2]),
            "day": pd.to_datetime(["2024-01-31 01:00"] * 3 + [None]).tz_localize("Europe/Prague"),
            "wait": pd.to_timedelta([1, 2, 3, 4], "min"),
        }
    )
    columns = fitted(**frame)
    assert columns.owners == ["count", "ok", "colour", "colour", "colour", "sex", "day", "wait"]
    assert not columns.all_numeric
    assert columns.encode(frame).tolist() == [
        [1, 1, 0, 0, 1, 1, JANUARY_31, 60],
        [5, 0, 1, 0, 0, 0, JANUARY_31, 120],
        [5, 1, 1 / 3, 1 / 3, 1 / 3, 0, JANUARY_31, 180],
        [9, 1, 0, 1, 0, 1, JANUARY_31, 240],
    ]
    assert "column 'count': 2 missing cells filled with the median, 5" in columns.describe()
    assert pickle.loads(pickle.dumps(columns)) == columns == fitted(**frame.copy())


@given(st.permutations(range(4)), st.sampled_from([str, str.upper, " {} ".format]))
def test_columns_match_by_name(order, respell):
    frame = pd.DataFrame(np.arange(8.0).reshape(2, 4), columns=["a", "Big b", "c", "target"])
    columns = Columns.fit(frame.iloc[:, :3])
    assert columns.all_numeric
    assert_array_equal(columns.encode(frame.iloc[:, order].rename(columns=respell)), [[0, 1, 2], [4, 5, 6]])


def test_integer_labels_are_names_too():
    frame = pd.DataFrame([[1.0, 2.0]])
    assert Columns.fit(frame).encode(frame[[1, 0]]).tolist() == [[1, 2]]


def test_names_that_differ_only_by_case_match_exactly():
    columns = fitted(x=[1], X=[2])
    assert encoded(columns, X=[4], x=[3]) == [[3, 4]]
    with pytest.raises(ValueError, match="no column 'X'"):
        encoded(columns, x=[3])


def test_a_repeated_name_is_an_error():
    with pytest.raises(ValueError, match="2 columns named 'a'"):
        Columns.fit(pd.DataFrame([[1, 2]], columns=["a", "a "]))
    with pytest.raises(ValueError, match="2 columns named 'ab'"):
        encoded(fitted(ab=[1]), AB=[1], Ab=[2])


@pytest.mark.parametrize("cells", [[1.0, np.inf], ["1", "-inf"]])
def test_infinity_names_its_cell(cells):
    frame = pd.DataFrame({"a": cells}, index=[10, 11])
    for call in (Columns.fit, fitted(a=[1.0]).encode):
        with pytest.raises(ValueError, match="infinity in row 11, column 'a'"):
            call(frame)


def test_unusable_cells_are_filled_and_reported():
    with pytest.warns(CellWarning, match="'pink' in row 1"):
        assert encoded(fitted(c=["a", "b", "b", "b"]), c=["A ", "pink"]) == [[0], [0.75]]
    with pytest.warns(CellWarning, match="'oops' in row 2"):
        assert encoded(Columns.fit(pd.DataFrame({"n": ["1", "2", "oops", "7"]})), n=["1", "2.5", "oops"]) == [
            [1],
            [2.5],
            [2],
        ]
    with pytest.warns(CellWarning, match="filled in row 0"):
        assert encoded(fitted(n=[1, 2, 7]), n=[np.nan]) == [[2]]
    with pytest.raises(ValueError, match="must hold numbers, but has '3 m' in row 0"):
        encoded(fitted(n=[1, 2, 7]), n=["3 m"] * 5)


def test_categories_that_look_like_numbers_still_match():
    assert encoded(fitted(c=["1", "2", "x"]), c=[2.0, 1.0]) == [[0, 1, 0], [1, 0, 0]]
    assert encoded(fitted(c=["007", "012", "100"]), c=[7, 100]) == [[1, 0, 0], [0, 0, 1]]
    assert encoded(fitted(c=["007", "7"]), c=["7", "007"]) == [[1], [0]]


def test_many_gaps_get_an_input_of_their_own():
    columns = fitted(a=[1.0, 2.0, 3.0] + [None] * 5)
    assert not columns.all_numeric
    assert encoded(columns, a=[3, None]) == [[3, 0], [2, 1]]


def test_any_number_of_categories_gives_one_coded_input():
    frame = pd.DataFrame({"x": 0.5, "town": [f"t{i % 100:02}" for i in range(300)] + ["once", None]})
    columns = Columns.fit(frame)
    assert columns == Columns.fit(frame[::-1])
    assert columns.codes.tolist() == [0, 101]
    assert columns.read(frame)[0][:, 1].tolist() == [*range(100)] * 3 + [100, 100]


def test_ordered_categories_keep_their_order():
    grades = list("zyxwvutsrq")
    cells = pd.Categorical(grades * 2, ["unused", *grades], ordered=True)
    assert encoded(fitted(grade=cells), grade=grades) == [[place] for place in range(10)]


@pytest.mark.parametrize(
    ("step", "count", "cycles"),
    [
        ("min", 600, []),
        ("h", 100, ["time of day sine", "time of day cosine"]),
        ("12h", 10, ["time of day cosine"]),
        ("D", 300, ["weekday"]),
        ("W", 200, ["season sine", "season cosine"]),
        ("MS", 60, ["season sine", "season cosine"]),
        ("YS", 50, []),
    ],
)
def test_a_date_gives_the_cycles_that_its_span_and_steps_show(step, count, cycles):
    columns = fitted(t=pd.date_range("1965-01-01", periods=count, freq=step))
    assert columns.input_names == ["t", *(f"t {name}" for name in cycles)]


@pytest.mark.parametrize("zone", [None, "America/New_York", "Asia/Kolkata"])
@pytest.mark.parametrize("written", [False, True])
def test_cycles_follow_the_local_clock(zone, written):
    times = pd.date_range("2021-01-01", periods=4000, freq="7h", tz=zone)
    columns = fitted(t=times[:2500].astype(str) if written else times[:2500])
    assert columns.codes.tolist() == [0, 0, 0, 7, 0, 0]
    _, sine, cosine, weekday, _, winter = np.transpose(
        encoded(columns, t=times.tz_convert("UTC") if zone else times)
    )
    assert_allclose(cosine + 1j * sine, np.exp(2j * np.pi * times.hour.to_numpy() / 24), atol=1e-9)
    assert_array_equal(weekday, times.day_of_week)
    assert_allclose(winter, np.cos(2 * np.pi * times.day_of_year / 365), atol=0.04)


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "31.01.2024", "1/31/24", "31 Jan 2024", "January 31, 2024"),
        *("2024-01-31T05:30:00+05:30", "1/31/2024 12:00 AM", "2024-01-31 0:00", "2024-01-31 00:00:00Z"),
        date(2024, 1, 31),
        pd.Timestamp("2024-01-30 19:00", tz="America/New_York"),
    ],
)
def test_dates_in_any_spelling(cell):
    assert encoded(fitted(day=[cell]), day=[cell]) == [[JANUARY_31]]


def test_the_order_of_day_and_month_is_remembered_and_never_guessed():
    assert encoded(fitted(day=["31/01/2024"]), day=["01/02/2024"]) == [[JANUARY_31 + 86400]]
    with pytest.raises(ValueError, match="day or the month, '01/02/2024' in row 0"):
        fitted(day=["01/02/2024", "03/04/2024"])


def test_bare_rows_are_taken_in_training_order():
    columns = fitted(n=[1, None, 3], c=["a", "b", "a"])
    assert columns.encode([[None, "b"], [4, "a"]]).tolist() == [[1, 1], [4, 0]]
    with pytest.raises(ValueError, match="1 columns, but the network takes 2"):
        columns.encode(np.zeros((3, 1)))


TYPED = pa.table(
    {
        "day": pa.array([date(2024, 1, 31), None] * 2),
        "when": pa.array([1000 * int(JANUARY_31), None] * 2, pa.timestamp("ms", "Asia/Tokyo")),
        "store": pa.array(["10", "7"] * 2).dictionary_encode(),
        "wait": pa.array([1500, 60_000] * 2, pa.duration("ms")),
        "time": pa.array([time(8, 30), time(0, 0, 1, 500_000)] * 2),
        "price": pa.array([Decimal("1.001"), None] * 2),
        "ok": [True, None, True, False],
        "count": [2, None] * 2,
    }
)


@pytest.mark.parametrize("copies", [1, 50])
@pytest.mark.parametrize(
    "make",
    [pa.table, pl.from_arrow, pa.Table.to_pandas, partial(pa.Table.to_pandas, types_mapper=pd.ArrowDtype)],
)
def test_each_librarys_types_are_final(make, copies):
    columns = Columns.fit(make(TYPED))
    assert columns == Columns.fit(TYPED.to_pandas())
    assert columns.encode(make(pa.concat_tables([TYPED] * copies)))[:2].tolist() == [
        [JANUARY_31, JANUARY_31, 0, 1.5, 30600, 1.001, 1, 2],
        [JANUARY_31, JANUARY_31, 1, 60, 1.5, 1.001, 1, 2],
    ]


@pytest.mark.parametrize("step", ["h", "D", "W", "M", "Q", "Y"])
def test_periods_count_from_their_starts(step):
    periods = pd.period_range("2024-01-01", periods=3, freq=step)
    assert encoded(fitted(t=periods), t=periods) == encoded(
        fitted(t=periods.start_time), t=periods.start_time
    )


@pytest.mark.parametrize("unit", ["M", "D", "h", "s", "ns"])
def test_arrays_of_dates_may_have_any_unit(unit):
    months = np.arange("2024-02", "2024-05", dtype="M8[M]")[:, None]
    assert is_table(months)
    assert (
        Columns.fit(months.astype("M8[ms]")).encode(months.astype(f"M8[{unit}]"))[0, 0] == JANUARY_31 + 86400
    )


@given(
    st.lists(
        st.sampled_from(
            [None, np.nan, 1, 2.5, True, "1", " a", "A", "nan", "?", "", "true", "2024-01-31", "1/2/2024"]
        ),
        min_size=1,
        max_size=3,
    )
)
def test_a_few_rows_are_read_like_many(cells):
    for training in (["a", "nan", "1", None], [1.0, 2.0, None], [True, False], ["31/1/2024", None]):
        columns = fitted(c=training)
        few, many = (
            columns.read(pd.DataFrame({"c": cells + training * copies}, dtype=object)) for copies in (1, 70)
        )
        assert_array_equal(few[0], many[0][: len(few[0])])
        assert few[1] == many[1]


def test_a_table_with_no_usable_input_is_refused():
    with pytest.raises(ValueError, match="no usable input"):
        Columns.fit(pd.DataFrame({"name": ["Ann", "Bob", "Cy"], "age": np.nan}))


def test_a_target_from_arrow_keeps_its_name_and_its_classes():
    y = pa.table({"grade": pa.array([3, 5, 8] * 4).dictionary_encode()})
    X = pl.DataFrame({"x": range(12), "town": ["seen once", *["Brno"] * 11]})
    assert make_dataset(X, y, None).target.names == ("grade",)
    for labels in (y, y["grade"]):
        assert make_dataset(X, labels, None).target.labels.tolist() == [3, 5, 8]


def test_no_number_is_marked_as_a_gap():
    frame = pd.DataFrame({"degrees": [*range(-9, 9), *[np.nan] * 6]})
    assert_array_equal(Columns.fit(frame).encode(frame)[:, 1], frame["degrees"].isna())
