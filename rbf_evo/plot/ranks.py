"""The picture of a study."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..choices import number
from .canvas import matplotlib, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..study.standings import Standings


def critical_difference(study: Standings, *, level: float = 0.05, ax: Axes | None = None) -> Axes:
    """Mean ranks, with a bar through the configs that the Holm-corrected tests cannot tell apart.

    The bars follow the pairwise tests and not Nemenyi's distance, by which two configs' verdict would
    depend on how the others rank between them.
    """
    cliques, ranks = study.cliques(number("level", level, 1)), study.mean_ranks
    if ax is None:  # The names on both sides take much of the width.
        ax = matplotlib("pyplot").subplots(figsize=(9, 2.5 + 0.2 * len(ranks)), layout="constrained")[1]
    count, half = len(ranks), (len(ranks) + 1) // 2
    margin, top = 0.04 * count, 0.5 * len(cliques) + 1
    for place, (name, rank) in enumerate(ranks.items()):
        on_left = place < half
        depth, end = (
            top + (place if on_left else count - 1 - place),
            1 - margin if on_left else count + margin,
        )
        ax.plot([rank, rank, end], [0, depth, depth], color="0.3", linewidth=0.9)
        ax.annotate(
            f"{short(name)} ({rank:.2f})",
            (end, depth),
            (-4 if on_left else 4, 0),
            textcoords="offset points",
            ha="right" if on_left else "left",
            va="center",
            size="small",
            parse_math=False,
            annotation_clip=False,
        )
    for place, clique in enumerate(cliques, 1):
        ends = [ranks[clique[0]] - margin / 4, ranks[clique[-1]] + margin / 4]
        ax.plot(ends, [0.5 * place] * 2, color="C3", linewidth=4, solid_capstyle="round", gid="clique")
    ax.set(xlim=(1 - margin, count + margin), ylim=(max(top + half, 5), 0), yticks=[])
    ax.set_xticks(range(1, count + 1, 1 + count // 16))
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    ax.spines["top"].set_bounds(1, count)
    ax.xaxis.tick_top()
    ax.set_title("mean rank", size="medium")
    ax.set_xlabel(
        f"Bars: no difference at {level:g}, Holm-corrected\nFriedman: p = {study.friedman().pvalue:.3g}",
        size="small",
    )
    return ax
