"""rbf-evo export"""

from argparse import Namespace
from pathlib import Path

from ..model.file import load
from .output import say
from .parser import given


def run(arguments: Namespace) -> None:
    network, out = load(arguments.model), Path(arguments.out)
    if out.exists() and out.samefile(arguments.model):
        raise ValueError(f"{out} is the model itself: give --out another file")
    network.export(out, arguments.to, **given(arguments, "prefix", "precision", "coverage"))
    say(f"wrote {out}")
