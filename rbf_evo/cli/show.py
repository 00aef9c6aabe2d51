"""rbf-evo show"""

from argparse import Namespace

from ..model.columns.remarks import counted
from ..model.columns.spelling import listed
from ..model.ensemble import members_of
from ..model.file import load
from ..model.network import RBFNetwork


def run(arguments: Namespace) -> None:
    network = load(arguments.model)
    members = members_of(network)
    # An ensemble's members share their task and inputs.
    task, _, inputs = describe(members[0])
    lines = [task, *(describe(it)[1] for it in members), inputs]
    if network.columns:
        lines += network.columns.describe()
    if arguments.units:
        lines += [line for it in members for line in ("", *_centres(it))]
    if arguments.data:
        from .predict import read_rows  # It needs pandas, which the rest does not.

        influence = network.influence(read_rows(arguments, network))
        lines += ["", "influence", *(f"{part:9.1%}  {name!r}" for name, part in influence.items())]
    print("\n".join(lines))


def describe(network: RBFNetwork) -> list[str]:
    """The task, the size and the inputs, a line each."""
    of = f" of {listed(network.target.names)}" if network.target.names else ""
    task = f"regression{of}"
    if network.labels is not None:
        task = f"classification{of} into {listed(network.labels.tolist(), 30)}"
    units = counted(network.n_units, f"{network.activation} unit")
    inputs = listed(network.columns.names, 200) if network.columns else f"{network.n_inputs}, with no names"
    return [
        f"task: {task}",
        f"network: {units}, {network.norm_kind} norm, {network.n_parameters:,} parameters",
        f"inputs: {inputs}",
    ]


def _centres(network: RBFNetwork) -> list[str]:
    from ..evolution.result import table  # Here, so that a plain `show` does not wait for DEAP.

    numbered = [f"input {place}" for place in range(network.n_inputs)]
    names = network.columns.input_names if network.columns else numbered
    centres = network.scaling.raw(network.centers)
    rows = [[str(unit), *map("{:.5g}".format, centre)] for unit, centre in enumerate(centres, 1)]
    return table([["unit", *names], *rows]).splitlines()
