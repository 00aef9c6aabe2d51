"""A run as one HTML page that needs no other file."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from html import escape
from typing import Any

from .. import __version__, plot
from ..evolution.result import Result
from ..tables import TrainingData
from .show import describe

NO_PICTURES = 'The report has no pictures. To get them, pip install ".[plot]" and run the same command again.'
_MOST_TARGETS = 4
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h1, li { overflow-wrap: anywhere }
h2 { margin-top: 2rem; border-bottom: 1px solid #ddd }
pre { background: #f6f6f6; padding: 1rem; overflow-x: auto; font-size: 14px }
.pictures { display: grid; gap: 1.5rem;
  grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)) }
figure { margin: 0 }
img { width: 100% }
figcaption { color: #555; font-size: 14px }
"""

#: A caption and an SVG file.
Picture = tuple[str, bytes]


def pictures(result: Result, data: TrainingData) -> list[Picture] | None:
    """The pictures that suit this run, or None without the plot extra."""
    try:
        plot.new_figure()
    except ImportError:
        return None
    network, X, y = result.best, data.X, data.y
    fitted = "on the rows that it was fitted to. Expect larger errors on new rows."
    drawings: list[tuple[str, Callable[..., Any]]] = [
        ("The best network found at each size.", partial(plot.front, result)),
        ("The lowest error so far, in each generation.", partial(plot.convergence, result)),
    ]
    if network.labels is None:
        drawings += [
            (f"The chosen network {fitted}", partial(plot.predictions, network, X, y, output=output))
            for output in range(min(len(network.bias), _MOST_TARGETS))
        ]
    else:
        drawings.append((f"The chosen network {fitted}", partial(plot.confusion, network, X, y)))
    if len(X) > 1:
        about = "How much the answers change when an input is taken from another row."
        drawings.append((about, partial(plot.influence, network, X)))
    if network.n_inputs == 2:
        about = "The chosen network's answers, its units' ellipses and the rows."
        drawings.append((about, partial(plot.surface, network, X, y)))
    if len(result.shares) > 1 and result.shares[-1]:
        drawings.append(("How the search shared its turns.", partial(plot.operator_shares, result)))
    return [(caption, _svg(draw)) for caption, draw in drawings]


def page(name: str, result: Result, data: TrainingData, toml: str, drawn: Sequence[Picture] | None) -> str:
    figures = "".join(
        f'<figure><img alt="{escape(caption)}" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>\n"
        for caption, svg in drawn or ()
    )
    return f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>rbf_evo: {escape(name)}</title>
<style>{_STYLE}</style>
<h1>An RBF network for {escape(name)}</h1>
{_items(describe(result.best))}
<h2>Size and error</h2>
<pre>{escape(str(result))}</pre>
{f"<p>{escape(NO_PICTURES)}</p>" if drawn is None else ""}
<div class="pictures">{figures}</div>
<h2>Data</h2>
{_items(data.notes)}
<h2>Operators</h2>
<pre>{escape(result.operator_table())}</pre>
<h2>Settings</h2>
<pre>{escape(toml)}</pre>
<p>Made by rbf_evo {__version__}.</p>
</html>
"""


def _items(lines: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(line)}</li>\n" for line in lines) + "</ul>"


def _svg(draw: Callable[..., Any]) -> bytes:
    from matplotlib import rc_context

    file = io.BytesIO()
    # The browser sets the text, so it also shows the scripts that matplotlib's font lacks.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "rbf_evo"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = plot.new_figure()
        draw(ax=figure.subplots())
        figure.savefig(file, format="svg", dpi=110, metadata={"Date": None})
    return file.getvalue()
