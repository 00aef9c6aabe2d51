"""Training rows as the kernels take them, with the loss and the prior that an individual is trained on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..aims.pairs import Pairs, pairs_of
from ..aims.terms import laid_out
from ..data.dataset import Rows
from ..genome.individual import Individual
from ..genome.kit import Kit
from ..kernels.compile import Floats
from ..kernels.forward import BEND, scale_rows
from ..kernels.losses import Logarithmic, Loss
from ..kernels.memory import Tiles, aligned, aligned_copy, tile
from ..model.scaling import Scaling
from ..model.warps import Warps
from .inputs import Inputs

_LEAST_ROUNDING = 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Training(Kit):
    """The part of a `Problem` that `Packed` reads. All individuals are judged by `loss`."""

    rows: Rows
    validation: Rows | None = None
    inputs: Inputs
    loss: Loss
    other_losses: dict[str, Loss] = field(default_factory=dict)  # By the values of the gene `loss`.
    monotone: dict[int, int] = field(default_factory=dict)  # 1 or -1, by the inputs' places.
    own_warps: bool = True  # If not, the tiles hold the warps of `scaling`, which saves a copy of them.
    regularization: float
    evidence: float  # How many independent rows the training rows are worth, against the prior.
    calibrated: bool = False  # For the last fit to all rows: what validation has estimated stays.

    @cached_property
    def _cache(self) -> dict[Any, Any]:
        """What has been worked out from the rows."""
        return {}

    def with_settings(self, **settings: Any) -> Self:
        """The same rows, with all that is known of them, under other limits."""
        other = super().with_settings(**settings)
        vars(other)["_cache"] = self._cache
        return other

    @property
    def is_classification(self) -> bool:
        return self.loss.is_classification

    @property
    def pairs(self) -> Pairs | None:
        """What the known slopes and the monotone inputs ask of the answers."""
        if Pairs not in self._cache:
            self._cache[Pairs] = pairs_of(self.rows, self.inputs.first_scaling, self.monotone)
        return self._cache[Pairs]

    def suits(self, scaling: Scaling) -> bool:
        """An individual's asinh and curves are its own."""
        return (
            self.own_warps
            and np.array_equal(scaling.table[:BEND], self.scaling.table[:BEND])
            and np.array_equal(scaling.warps.coded_inputs, self.scaling.warps.coded_inputs)
        )

    def loss_of(self, individual: Individual) -> Loss:
        """What the individual is trained on. The link of one output stays as the individual has it."""
        is_linked = individual.loss == "logarithmic" and individual.target.is_bent
        if is_linked and len(individual.bias) == 1 and self.loss.is_compiled:
            return Logarithmic(individual.target.bend.item())
        return self.other_losses.get(individual.loss or "", self.loss)

    def set_loss(self, individual: Individual, name: str | None) -> None:
        individual.loss = name
        loss = self.loss_of(individual)
        individual.loss, individual.target = None if loss is self.loss else name, self.target.bent(loss.bend)

    def smoothing(self, individual: Individual) -> float:
        """Of a classifier's labels, or of a loss's corners in typical misses. Either leaves a bias, which
        only validation can weigh or mend."""
        amount = (
            self.regularization * individual.shrinkage.labels if self.calibrated or self.validation else 0.0
        )
        if not self.loss.is_compiled:
            return max(amount, _LEAST_ROUNDING)
        return min(0.2, amount) if self.is_classification else 0.0

    def tiles_for(self, individual: Individual, narrow: bool = False) -> Any:
        """The rows' `Tiles` under the individual's scaling; if `narrow`, what `narrowed` makes of them."""
        table = (individual.scaling if self.suits(individual.scaling) else self.scaling).table
        if (key := (table.tobytes(), narrow)) not in self._cache:
            self._cache[key] = (
                narrowed(self.tiles_for(individual), table.shape[1]) if narrow else self._tiled(table)
            )
        return self._cache[key]

    def _tiled(self, table: Floats) -> Tiles:
        X, Y, fractions, t, paired = self.rows.X, self.rows.Y, self.rows.fractions[:, None], 0, {}
        if self.pairs:
            X, t, paired["paired"] = laid_out(X, self.pairs)
            Y, fractions = (np.pad(it, ((0, len(X) - len(it)), (0, 0))) for it in (Y, fractions))
        weights, d = tile(fractions, t), X.shape[1]
        (count, _, t), warps = weights.shape, Warps() if self.own_warps else self.scaling.warps
        inputs, tail = aligned((count, d, t)), aligned((count, d * self.linear + self.bias, t))
        inputs[:], tail[:], unused = 0.0, 1.0, np.empty((d, t))
        for i in range(count):  # A tile at a time, with no second copy of all the rows.
            straight = tail[i] if self.linear else unused
            scale_rows(X[i * t : (i + 1) * t].copy(), table, warps.index, warps.table, straight, inputs[i])
        tail_gram = np.empty((0, 0))
        if self.loss.is_quadratic and d <= len(X) and not self.pairs:
            tail_gram = np.zeros((tail.shape[1],) * 2)
            for part, weight in zip(tail, weights, strict=True):
                tail_gram += part * weight @ part.T
        return Tiles(inputs, tail, tile(Y, t), weights.reshape(count, t), tail_gram, self.halt, **paired)


def narrowed(tiles: Tiles, d: int) -> tuple[Tiles, Floats]:
    """For more inputs than rows: the linear term's d inputs turned onto the axes (d, r) that the rows span.

    A ridge gives no weight to any other direction, so the fit is the same, at a cost that does not grow
    with d.
    """
    count, _, t = tiles.tail.shape
    inputs = (tiles.tail[:, :d] * (tiles.weights > 0)[:, None]).transpose(1, 0, 2).reshape(d, count * t)
    squares, vectors = np.linalg.eigh(inputs.T @ inputs)
    kept = squares > 1e-10 * squares[-1]
    axes = inputs @ (vectors[:, kept] / np.sqrt(squares[kept]))
    tail = aligned_copy(np.concatenate([axes.T @ tiles.tail[:, :d], tiles.tail[:, d:]], axis=1))
    return tiles._replace(tail=tail, tail_gram=np.empty((0, 0))), axes
