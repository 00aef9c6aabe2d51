"""The mean of several networks."""

from collections.abc import Iterator, Sequence
from math import isclose
from typing import Any, Self

import msgspec
import numpy as np

from ..kernels.compile import Floats
from .base import Model
from .export.program import Program
from .network import RBFNetwork
from .part import read
from .target import Target


class _Ensemble(msgspec.Struct):
    shares: list[float]
    members: list[dict[str, Any]]


class Ensemble(Model):
    """The mean of whole networks' values, or of their logits, each with its share. `average` makes one.

    It predicts, saves and exports as a network does, and has no uncertainty.
    """

    def __init__(self, members: Sequence[RBFNetwork], shares: Sequence[float]) -> None:
        _check_alike(members)
        if len(shares) != len(members) or not isclose(sum(shares), 1):
            raise ValueError(f"{len(members)} networks need as many shares that sum to 1, not {shares}")
        self.members = [member.with_arrays() for member in members]
        self.shares = [float(share) for share in shares]
        first, self.columns = members[0].target, members[0].columns
        scale = np.where(first.scale != 0, first.scale, 1.0)
        self.target = Target(first.offset, scale, first.labels, first.flat, first.names)

    def __iter__(self) -> Iterator[RBFNetwork]:
        return iter(self.members)

    def __repr__(self) -> str:
        return f"<Ensemble of {', '.join(map(repr, self.members))}>"

    @property
    def n_inputs(self) -> int:
        return self.members[0].n_inputs

    @property
    def n_units(self) -> int:
        return sum(member.n_units for member in self.members)

    @property
    def n_parameters(self) -> int:
        return sum(member.n_parameters for member in self.members)

    def outputs(self, rows: Floats) -> Floats:
        # A classifier's target leaves its logits as they are.
        return self.target.encode(self._mean([it.target.values(it.outputs(rows)) for it in self.members]))

    def slopes(self, rows: Floats) -> tuple[Floats, Floats]:
        parts = [(it.target, *it.slopes(rows)) for it in self.members]
        mean = self._mean([target.slopes(outputs)[:, :, None] * slopes for target, outputs, slopes in parts])
        return self.outputs(rows), mean / self.target.scale[:, None]

    def curvatures(self, rows: Floats) -> tuple[Floats, Floats, Floats]:
        mean = self._mean([it.target.curvatures(*it.curvatures(rows)) for it in self.members])
        return *self.slopes(rows), mean / self.target.scale[:, None, None]

    def stored(self) -> dict[str, Any]:
        return {"shares": list(self.shares), "members": [it.stored() for it in self.members]}

    @classmethod
    def from_stored(cls, record: Any) -> Self:
        stored = read(record, _Ensemble, {})
        return cls([*map(RBFNetwork.from_stored, stored.members)], stored.shares)

    def export_steps(self, program: Program, coverage: float | None) -> None:
        for place, (member, share) in enumerate(zip(self.members, self.shares, strict=True)):
            text = f"mean = {'mean + ' * bool(place)}SHARE * {member.export_outputs(program)}"
            program.add(text, program.outer if self.labels is None else program.inner, share=share)
        self.target.export_answers(program, "mean")

    def _mean(self, answers: list[Floats]) -> Any:
        return sum(share * answer for share, answer in zip(self.shares, answers, strict=True))


def members_of(model: Any) -> list[RBFNetwork]:
    """An ensemble's networks, or the network itself."""
    return model.members if isinstance(model, Ensemble) else [model]


def average(networks: Sequence[RBFNetwork | Ensemble]) -> RBFNetwork | Ensemble:
    """A model whose answer is the mean of the networks' (of their logits, for classifiers).

    They must have been fitted to the same data, with any seeds and settings. The result is one network
    with the units of all if that is exactly their mean, and otherwise an `Ensemble`.
    """
    shares = [
        share / len(networks) for it in networks for share in (it.shares if isinstance(it, Ensemble) else [1])
    ]
    ensemble = Ensemble([member for it in networks for member in members_of(it)], shares)
    first, members = ensemble.members[0], ensemble.members
    # Whatever a network holds besides its arrays must be the same in all.
    shared = {part for it in members for part in vars(it) if part.lstrip("_") not in it.arrays()}
    if (
        first.target.is_bent
        or first.target.is_bounded
        or any(getattr(it, part) != getattr(first, part) for it in members for part in shared)
    ):
        return ensemble
    full = any(it.compact_norms.ndim == 3 for it in members)
    return first.with_arrays(
        centers=np.vstack([it.centers for it in members]),
        widths=np.concatenate([it.widths for it in members]),
        norms=np.concatenate([it.norms if full else it.compact_norms for it in members]),
        weights=np.vstack([share * it.weights for share, it in zip(shares, members, strict=True)]),
        linear=np.average([it.linear for it in members], axis=0, weights=shares),
        bias=np.average([it.bias for it in members], axis=0, weights=shares),
    )


def _check_alike(networks: Sequence[RBFNetwork]) -> None:
    if not networks:
        raise ValueError("average needs at least one network")

    def task(network: RBFNetwork) -> dict[str, Any]:
        target = network.target
        return {
            "inputs": network.n_inputs,
            "columns": network.columns and network.columns.sources,
            "outputs": (len(target.offset), target.flat, target.names),
            "labels": None if target.labels is None else target.labels.tolist(),
        }

    for place, network in enumerate(networks):
        for part, value in task(network).items():
            if value != task(networks[0])[part]:
                raise ValueError(
                    f"network {place} differs from network 0 in its {part}: "
                    "only networks that were fitted to the same data can be averaged"
                )
