"""rbf-evo export"""

from argparse import Namespace
from pathlib import Path

from ..model.file import load
from .output import say


def run(arguments: Namespace) -> None:
    network, out = load(arguments.model), Path(arguments.out)
    if out.exists() and out.samefile(arguments.model):
        raise ValueError(f"{out} is the model itself: give --out another file")
    network.export(out, arguments.to)
    say(f"wrote {out}")
