from pathlib import Path

import pandas as pd


def test_fit_names_rows_as_the_file_numbers_them_and_looks_forward(houses, fit):
    houses.insert(0, "sold", pd.date_range("2024-01-01", periods=60))
    houses.loc[5, "area"], houses.loc[40, "price"] = 54321, -999
    houses.to_csv("houses.csv", index=False)
    status, out, _ = fit()
    assert status == 0
    assert ": 7 ('area'), 42 (target)." in out
    assert "Forward in time" in out
    report = Path("run/report.html").read_text(encoding="utf-8")
    assert "42 (target)" in report
    assert "54321" not in out + report
