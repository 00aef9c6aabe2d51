"""Networks as files that run without rbf_evo.

To add a format, write a module here with `render(network) -> bytes`, and name it in FORMATS.
"""

from importlib import import_module
from os import PathLike

from ...choices import one_of
from ..atomic import write_atomically
from ..network import RBFNetwork

FORMATS = ("onnx", "c", "python")


def export(network: RBFNetwork, path: str | PathLike[str], to: str) -> None:
    """Write the network to `path` in one of FORMATS, with its encoding, scaling and labels inside."""
    module = import_module(f".{one_of('export format', to, FORMATS)}", __name__)
    network.check()
    write_atomically(path, module.render(network))
