"""Predict the Mackey-Glass series from lagged inputs, one step ahead and running free, and draw it."""

import argparse
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import LinearRegression

import rbf_evo
from rbf_evo import plot

LAGS, GAP = 4, 6  # x(t - 18), x(t - 12), x(t - 6) and x(t) predict x(t + 6).
SPAN = LAGS * GAP
TRAINING_ROWS, STARTS = 500, 500


def mackey_glass(length: int, delay: int = 17, parts: int = 10) -> np.ndarray:
    """x(t) at whole times, for x' = 0.2 z / (1 + z^10) - 0.1 x with z = x(t - delay). Heun's method takes
    `parts` steps for each, and the first 500 are left out, by when the start is forgotten."""
    lag = delay * parts
    x = [1.2] * (lag + 1)

    def slope(now: float, then: float) -> float:
        return 0.2 * then / (1 + then**10) - 0.1 * now

    for t in range(lag, lag + (500 + length) * parts):
        first = slope(x[t], x[t - lag])
        x.append(x[t] + (first + slope(x[t] + first / parts, x[t + 1 - lag])) / (2 * parts))
    return np.array(x[lag + 500 * parts :: parts][:length])


def run_free(model: rbf_evo.RBFNetwork | LinearRegression, windows: np.ndarray, steps: int) -> np.ndarray:
    """Forecasts (starts, steps) from windows (starts, LAGS). Each one becomes the next one's input."""
    for _ in range(steps):
        windows = np.column_stack([windows, model.predict(windows[:, -LAGS:])])
    return windows[:, LAGS:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", nargs="?", type=Path, default=Path("output/mackey_glass.png"))
    parser.add_argument("--units", type=int, default=32, help="at most")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    steps, first_start = 200, TRAINING_ROWS + SPAN  # No test window holds a value that was trained on.
    series = mackey_glass(first_start + STARTS + SPAN + steps * GAP)
    rows = sliding_window_view(series, SPAN + (steps - 1) * GAP + 1)[:, ::GAP]
    X, y = rows[:TRAINING_ROWS, :LAGS], rows[:TRAINING_ROWS, LAGS]
    test = rows[first_start : first_start + STARTS]

    # Neighbouring rows are nearly alike, so whole stretches of time are held out together.
    config, stretches = rbf_evo.Config(units=(1, arguments.units)), np.arange(len(X)) // 25
    network = rbf_evo.evolve(X, y, config, groups=stretches, seed=arguments.seed).best

    figure = plot.new_figure(10, 5)
    above, below = figure.subplots(2, sharex=True)
    ahead = GAP * np.arange(1, steps + 1)
    print(f"RMSE over the series' deviation, from {STARTS} later starts")
    for name, model in ((f"{network.n_units} units", network), ("linear", LinearRegression().fit(X, y))):
        forecasts = run_free(model, test[:, :LAGS], steps)
        errors = np.sqrt(np.mean((forecasts - test[:, LAGS:]) ** 2, axis=0)) / series.std()
        print(f"{name:>9}:", ", ".join(f"t+{it} {errors[it // GAP - 1]:.4f}" for it in (6, 84, 300)))
        below.semilogy(ahead, errors, label=name)
        if model is network:
            above.plot(series[first_start + SPAN - GAP :][: steps * GAP], color="0.6", label="the series")
            above.plot(ahead, forecasts[0], ".", label="running free")
    above.set(ylabel="x", ylim=(0.3, 1.6))
    below.set(xlabel="time since the last known value", ylabel="RMSE / deviation")
    above.legend(ncols=2, loc="upper right")
    below.legend()
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(arguments.out)


if __name__ == "__main__":
    main()
