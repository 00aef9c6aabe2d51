"""The kit without targets. An individual remembers inputs that the cost asked it about, as `places`
(k, d), raw. Its own `answers` (k, m) there stand in for targets, so a change of structure is made good."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator

from ..genome.fitness import WORST
from ..genome.individual import NORMS, Individual
from ..genome.kit import LEAST_SPREAD, Kit, Score
from ..kernels.compile import Floats
from ..model.network import RBFNetwork
from .watched import MEMORY

#: The evolution strategy's first step, as the root mean square change of the outputs. Much of it is
#: lost where an action saturates, and smaller ones stay in the first basin.
_FIRST_STEP = 2.0
#: The fraction of its remembered inputs that each episode's worth replaces.
_RENEWED = 0.6
#: A new unit's width in each input, as a fraction of the typical distance between remembered inputs, and
#: the scatter of its logarithm.
WIDTH, _WIDTH_SCATTER = 0.65, 0.3
#: Holds a least-squares change of the weights to what the remembered inputs can vouch for.
_RIDGE = 1e-6
#: The operations that one call of the cost is booked as.
_CALL_WORK = 1e7
_FARTHEST = 1e6  # In scaled space. A simulation that has run away tells nothing of where units belong.
_CANDIDATES = 8  # Places tried for each new unit.


@dataclass(frozen=True, eq=False, kw_only=True)
class Simulation(Kit):
    """Scaled space gives each input's typical range a mean of 0 and a deviation of 1. `X` covers those
    ranges, or as an operator sees it, the `asked` places of its first parent."""

    asked: Floats | None = None
    first_units: int | None = None
    width: float = WIDTH

    @cached_property
    def X(self) -> Floats:
        if self.asked is not None:
            return self.scaling.apply(self.asked)[1]
        return 3**0.5 * np.random.default_rng(0).uniform(-1, 1, (MEMORY, self.scaling.table.shape[1]))

    @property
    def ample_units(self) -> int:
        """A net of units can cover a few inputs. With many, nearly all of the first gains are linear."""
        d = self.X.shape[1]
        return max(
            self.min_units, min(self.max_units, self.first_units or max(2, min(8 * d, round(200 / d**2))))
        )

    def score(self, individual: Individual) -> Score:
        """The last known cost. Only the run's fitness may call the cost, as it counts the calls."""
        cost = individual.fitness.values[0] if individual.fitness.valid else WORST
        return Score(cost, cost)

    def scoring_work(self, individual: Individual) -> float:
        return _CALL_WORK

    def seen_by(self, individual: Individual) -> Self:
        return replace(self, asked=vars(individual)["places"]) if "places" in vars(individual) else self

    def first_step(self, individual: Individual) -> float:
        return _FIRST_STEP

    def places(self, individual: Individual) -> Floats:
        return vars(individual)["places"] if "places" in vars(individual) else super().places(individual)

    def remember(self, individual: Individual, asked: list[Floats], rng: Generator) -> None:
        new = np.concatenate(asked)
        new = new[(np.abs(self.scaling.apply(new)[0]) < _FARTHEST).all(axis=1)]
        if not len(new):
            return
        genes = vars(individual)
        old = rng.permutation(genes.get("places", new[:0]))[: int((1 - _RENEWED) * MEMORY)]
        genes["places"] = np.concatenate([old, np.resize(rng.permutation(new), self.X.shape)[len(old) :]])
        self.hold(individual)
        if genes.pop("unplaced", False) and not individual.weights.any():
            size = individual.n_units
            self.grow(individual, size, rng)
            individual.keep_units(np.arange(size, 2 * size))

    def hold(self, individual: Individual) -> None:
        vars(individual)["answers"] = individual.outputs(self.places(individual))

    def solve_weights(self, individual: Individual) -> None:
        """The least change of the weights that brings the answers back."""
        basis, missing = self._shortfall(individual)
        ridge = _RIDGE * len(basis) * np.eye(basis.shape[1])
        change = np.linalg.solve(basis.T @ basis + ridge, basis.T @ missing)
        individual.set_vector(individual.to_vector("weights") + change.ravel(), "weights")

    def select_units(self, individual: Individual, count: int, keep: int = 0) -> None:
        """One by one, drop the unit whose loss the others can best make good."""
        basis, missing = self._shortfall(individual)
        inverse = np.linalg.inv(basis.T @ basis + _RIDGE * len(basis) * np.eye(basis.shape[1]))
        weights = individual.to_vector("weights").reshape(len(inverse), -1) + inverse @ basis.T @ missing
        units = list(range(individual.n_units))
        while len(units) > max(count, keep):
            free = units[keep:]
            unit = free[np.argmin(np.square(weights[free]).sum(axis=1) / inverse[free, free])]
            column = inverse[:, unit] / inverse[unit, unit]
            weights -= np.outer(column, weights[unit])
            inverse -= np.outer(column, inverse[unit])
            units.remove(unit)
        individual.keep_units(units)

    def grow(self, individual: Individual, count: int, rng: Generator) -> None:
        """Units with zero weights on remembered inputs, and first on those where answers are missing."""
        places = self.scaling.apply(self.places(individual))[1]
        missing = np.square(self._shortfall(individual)[1]).sum(axis=1)
        spread = np.sqrt(places.var(axis=0) + LEAST_SPREAD**2)
        picks = rng.integers(len(places), size=(count, _CANDIDATES))
        # With nothing missing, the first of each row wins, which is a random place.
        best = picks[np.arange(count), (missing[picks] * (missing[picks] > 1e-12)).argmax(axis=1)]
        centers = places[best] + 0.01 * spread * rng.normal(size=(count, len(spread)))
        size = np.sqrt(np.square(1 / spread).mean())
        widths = self.width * len(spread) ** 0.5 / size * rng.lognormal(0, _WIDTH_SCATTER, count)
        individual.add_units(centers, widths, np.tile(1 / (spread * size), (count, 1)))

    def check_adoptable(self, network: RBFNetwork) -> None:
        super().check_adoptable(network)
        if network.labels is not None or len(network.bias) != len(self.target.offset):
            raise ValueError(
                f"an initial network must give {len(self.target.offset)} numbers for each row, "
                f"as the objective's networks do, and this one does not: {network!r}"
            )

    def adopt(self, network: RBFNetwork, rng: Generator) -> Individual:
        """The same function if the network has this problem's settings, else the nearest over the ranges."""
        same = network.scaling == self.scaling
        raw = network.scaling.raw(network.centers)
        individual = self.new_individual(network.centers if same else self.scaling.apply(raw)[1])
        individual.norm = self.nearest_norm(max(network.norm_kind, individual.norm, key=NORMS.index))
        stretch = network.scaling.derivatives(raw)[1] / self.scaling.derivatives(raw)[1]
        norms = network.compact_norms
        individual.widths = network.widths.copy()
        individual.norms = norms * (1 if same else stretch if norms.ndim == 2 else stretch[:, None])
        individual.weights, individual.linear, individual.bias = network.weights, network.linear, network.bias
        individual.scale_outputs(network.target.scale)  # type: ignore[arg-type]
        individual.bias += network.target.offset
        self.naturalize(individual)
        vars(individual)["answers"] = network.target.values(network.outputs(self.places(individual)))
        self.solve_weights(individual)
        if self.fit_size(individual, rng):
            self.solve_weights(individual)
        return individual

    def _shortfall(self, individual: Individual) -> tuple[Floats, Floats]:
        """At the places: the basis (k, free weights), and what the outputs lack of the answers (k, m)."""
        basis, outputs = individual.basis(self.places(individual))
        return basis[:, individual.free_columns()], vars(individual).get("answers", outputs) - outputs
