"""A model and its run as one HTML page that needs no other file."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from html import escape
from typing import Any

from .. import __version__, plot
from ..evolution.result import Result
from ..model.columns.spelling import listed
from ..tables import TrainingData
from .show import describe

NO_PICTURES = 'The report has no pictures. To get them, pip install ".[plot]" and run the same command again.'
_MOST_TARGETS, _MOST_CURVES, _MOST_LINES, _MOST_ROWS = 4, 6, 1000, 20_000
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h1, li, th, p { overflow-wrap: anywhere }
h1 { margin-bottom: 0; line-height: 1.2 }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ddd }
pre { background: #f6f6f6; padding: 1rem; overflow-x: auto; font-size: 14px }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 0.3rem 0.8rem; border-bottom: 1px solid #ddd; text-align: right }
th:first-child { text-align: left; padding-left: 0; font-weight: normal }
td:nth-child(2) { font-weight: bold }
.headline { font-size: 1.25rem }
.warning { background: #fff4d6; padding: 0.5rem 1rem }
.pictures { display: grid; gap: 1.5rem; margin-top: 1.5rem;
  grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)) }
.small { grid-template-columns: repeat(auto-fill, minmax(min(19rem, 100%), 1fr)) }
figure { margin: 0; break-inside: avoid }
img { width: 100% }
figcaption, .aside { color: #555; font-size: 14px }
summary { cursor: pointer; margin: 0.5rem 0 }
"""

#: For each part of the page, its pictures: a caption and an SVG file.
Pictures = dict[str, list[tuple[str, bytes]]]
_Drawings = list[tuple[str, Callable[..., Any]]]


def pictures(result: Result, data: TrainingData) -> Pictures | None:
    """The pictures that suit this run, or None without the plot extra."""
    try:
        plot.new_figure()
    except ImportError:
        return None
    network, X, y = result.best, data.X.drop(result.set_aside), data.y.drop(result.set_aside)
    X, y = X[:: -(-len(X) // _MOST_ROWS)], y[:: -(-len(X) // _MOST_ROWS)]
    outputs = range(min(len(network.bias), _MOST_TARGETS) if network.labels is None else 1)
    inputs: _Drawings = []
    curves: _Drawings = []
    if len(X) > 1:
        about = "How much the answers change when an input is taken from another row."
        inputs.append((about, partial(plot.influence, network, X)))
        main = [(name, part) for name, part in network.influence(X).items() if part >= 0.005]
        on_all = " on all targets" * (len(outputs) > 1)
        curves = [
            (
                f"{name}: {part:.0%} of the influence{on_all}",
                partial(plot.response, network, X, name, output=output),
            )
            for output in outputs
            for name, part in main[: _MOST_CURVES if len(outputs) < 3 else _MOST_CURVES // 2]
        ]
    if network.n_inputs == len(X.columns) == 2:
        about = "The network's answers, its units' ellipses and the rows."
        inputs.append((about, partial(plot.surface, network, X, y)))
    search: _Drawings = [
        ("The networks on the front.", partial(plot.front, result)),
        ("The best so far, in each generation.", partial(plot.convergence, result)),
    ]
    if len(result.shares) > 1 and result.shares[-1]:
        search.append(("How the search shared its turns.", partial(plot.operator_shares, result)))
    parts = {"quality": _quality(result, outputs), "inputs": inputs, "curves": curves, "search": search}
    return {
        part: [
            (caption, _svg(draw, (4.2, 3.2) if part == "curves" else (6, 4.2))) for caption, draw in drawings
        ]
        for part, drawings in parts.items()
    }


def _quality(result: Result, outputs: range) -> _Drawings:
    account = result.account
    rows = "held-out rows" if account.held_out else "the rows that it was fitted to"
    rows = f"a sample of {rows}" if len(account.actual) < account.rows else rows
    if account.is_classification:
        odds = "Whether its probabilities come true. The bars show what chance alone would scatter."
        return [
            (f"The classes given to {rows}.", partial(plot.held_out, result)),
            (odds, partial(plot.reliability, result)),
        ]
    return [
        (caption, partial(draw, result, output=output))
        for output in outputs
        for caption, draw in (
            (f"Predictions for {rows}. Exact ones lie on the line.", plot.held_out),
            ("Their errors. A bend is something missed, and a fan is noise that varies.", plot.residuals),
        )
    ]


def page(name: str, result: Result, data: TrainingData, toml: str, drawn: Pictures | None) -> str:
    network, account = result.best, result.account
    title = f"A model of {listed(network.target.names or (), 4)}"
    measures = (
        "Recall is the share of a class's rows that it finds. A lower log loss means better probabilities."
        if account.is_classification
        else "RMSE is the root of the mean squared error, in the target's own units."
    )
    if account.held_out:
        measures += (
            " Each held-out row was predicted by a version of the model that was fitted without it. The "
            "network's errors allow for the search having picked its best candidates on them."
        )
    bands = " The band holds 90% of new observations." * (network.labels is None)
    curves = (
        "Each curve varies one input and holds the others at their median or commonest value."
        f"{bands} They show what the model has learned, which need not be cause and effect."
    )
    notes = [note.partition("; it has ")[0] for note in data.notes]  # The rest quotes cells.
    return f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title>
<style>{_STYLE}</style>
<h1>{escape(title)}</h1>
<p class="aside">An RBF network, fitted to {escape(name)} by rbf_evo {__version__}.</p>
<h2>How good it is</h2>
{_paragraphs([account.headline()], "headline")}{_paragraphs(account.warnings(), "warning")}
{_table(account.lines(_MOST_LINES))}
{_paragraphs(result.notes)}{_paragraphs([measures], "aside")}{_paragraphs([NO_PICTURES] * (drawn is None))}
{_figures(drawn, "quality")}
<h2>What it has learned</h2>
{_figures(drawn, "inputs", beside=_items(describe(network)))}
{_paragraphs([curves] * bool(drawn and drawn["curves"]))}{_figures(drawn, "curves", "small")}
<h2>What was done to the data</h2>
{_items(notes)}
<h2>How it was found</h2>
<pre>{escape(result.front_table())}</pre>
<details><summary>The search and its operators</summary>
{_figures(drawn, "search")}<pre>{escape(result.operator_table())}</pre></details>
<details><summary>Settings</summary><pre>{escape(toml)}</pre></details>
</html>
"""


def _paragraphs(lines: Iterable[str], kind: str = "plain") -> str:
    return "".join(f'<p class="{kind}">{escape(line)}</p>\n' for line in lines)


def _items(lines: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(line)}</li>\n" for line in lines) + "</ul>"


def _table(lines: Sequence[Sequence[str]]) -> str:
    rows = (
        f"<tr><th>{escape(name)}</th>" + "".join(f"<{tag}>{escape(it)}</{tag}>" for it in cells) + "</tr>\n"
        for tag, (name, *cells) in zip(["th", *["td"] * len(lines)], lines, strict=False)
    )
    return f"<table>{''.join(rows)}</table>"


def _figures(drawn: Pictures | None, part: str, kind: str = "", beside: str = "") -> str:
    figures = "".join(
        f'<figure><img alt="{escape(caption)}" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>\n"
        for caption, svg in (drawn[part] if drawn else ())
    )
    return f'<div class="pictures {kind}">{figures}{beside}</div>' if figures else beside


def _svg(draw: Callable[..., Any], size: tuple[float, float]) -> bytes:
    from matplotlib import rc_context

    file = io.BytesIO()
    # The browser sets the text, so it also shows the scripts that matplotlib's font lacks.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "rbf_evo"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = plot.new_figure(*size)
        draw(ax=figure.subplots())
        figure.savefig(file, format="svg", dpi=110, metadata={"Date": None})
    return file.getvalue()
