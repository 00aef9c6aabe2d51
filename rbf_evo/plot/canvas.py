"""What all pictures share. Users' names are drawn as plain text."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..kernels.compile import Floats
    from ..model.network import RBFNetwork

MOST_NAMED_CLASSES = 20
_MOST_POINTS, _LONGEST_NAME = 3000, 32


def new_figure(width: float = 6, height: float = 4.2) -> Figure:
    """A figure to save, in inches. It opens no window and does not touch pyplot or its backend."""
    return matplotlib("figure").Figure((width, height), layout="constrained")


def matplotlib(module: str) -> Any:
    try:
        return import_module(f"matplotlib.{module}")
    except ImportError as error:
        raise ImportError('pictures need matplotlib, in the plot extra: pip install ".[plot]"') from error


def axes(ax: Axes | None) -> Axes:
    return matplotlib("pyplot").subplots(layout="constrained")[1] if ax is None else ax


def legend(ax: Axes, handles: Sequence[Any], names: Sequence[Any], **place: Any) -> None:
    # Matplotlib hides a label that starts with _, and reads $...$ as a formula.
    drawn = ax.legend(handles, ["name"] * len(names), fontsize="small", **place)
    for text, name in zip(drawn.get_texts(), names, strict=True):
        text.set(text=short(name), parse_math=False)


def short(name: Any) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…"


def target_name(network: RBFNetwork, output: int) -> str:
    return short(network.target.names[output]) if network.target.names else "value"


def palette(count: int) -> Floats:
    """Colours (count, 3)."""
    colormaps = matplotlib("cm")
    colours = colormaps.tab10(np.arange(count)) if count <= 10 else colormaps.turbo(np.linspace(0, 1, count))
    return colours[:, :3]


def some_rows(count: int) -> np.ndarray:
    """The places of as many rows as a picture can show."""
    return np.random.default_rng(0).permutation(count)[:_MOST_POINTS]


def dots(ax: Axes, across: Floats, up: Floats) -> None:
    some = some_rows(len(across))
    ax.scatter(across[some], up[some], s=12, alpha=0.6, linewidths=0, rasterized=len(across) > 500)


def predicted_against_actual(ax: Axes, actual: Floats, predicted: Floats, name: str) -> Axes:
    dots(ax, actual, predicted)
    ends = [actual.min(), actual.max()]
    ax.plot(ends, ends, color="black", linewidth=0.8)
    ax.set_xlabel(f"actual {name}", parse_math=False)
    ax.set_ylabel(f"predicted {name}", parse_math=False)
    return ax


def confusion_of(ax: Axes, actual: np.ndarray, predicted: np.ndarray, labels: Sequence[Any]) -> Axes:
    """For each row's actual and predicted place (n,) among the labels."""
    count = len(labels)
    counts = np.zeros((count, count), int)
    np.add.at(counts, (actual, predicted), 1)
    fractions = counts / counts.sum(axis=1, keepdims=True).clip(1)
    ax.imshow(fractions, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    if count <= MOST_NAMED_CLASSES:
        names = [short(label) for label in labels]
        slant: Any = {"rotation": 40, "ha": "right"} if count * max(map(len, names)) > 40 else {}
        ax.set_xticks(range(count), names, parse_math=False, **slant)
        ax.set_yticks(range(count), names, parse_math=False)
        for row, column in np.argwhere(counts):
            colour, size = "white" if fractions[row, column] > 0.55 else "black", min(10, 110 / count)
            ax.text(column, row, counts[row, column], ha="center", va="center", color=colour, size=size)
    ax.set(xlabel="predicted class", ylabel="actual class")
    return ax
