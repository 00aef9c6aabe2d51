"""What operators and the loop know of a problem: its limits, and a kit for working on individuals."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from ..kernels.compile import Floats
from ..model.columns import Columns
from ..model.network import RBFNetwork
from ..model.scaling import Scaling
from ..model.target import Target
from .individual import NORMS, Individual, Shrinkage

#: In scaled space. An input that has hardly varied yet must not get huge slopes, or needles for units.
LEAST_SPREAD = 0.35
_PLACES = 300
#: A first guess has a unit for every three rows at most, or it would start out fitting noise.
_ROWS_PER_UNIT = 3


class Score(NamedTuple):
    """`loss` is the default fitness. `error` is the figure that users read, and that `target_error` means."""

    loss: float
    error: float


def usual_width(inputs: int, units: int) -> float:
    """Wide enough to overlap: distances grow with √d, and neighbours come closer as h^(-1/d)."""
    return 0.9 * inputs**0.5 * units ** (-0.5 / inputs)


@dataclass(frozen=True, eq=False, kw_only=True)
class Kit(ABC):
    """Sizes run from `min_units` to `max_units`, and `norms` are the kinds allowed, simplest first."""

    scaling: Scaling
    target: Target
    columns: Columns | None = None
    min_units: int
    max_units: int
    norms: tuple[str, ...]
    activation: str
    other_activations: tuple[str, ...] = ()  # Those that an individual may take instead.
    bias: bool
    linear: bool
    depth: int
    target_error: float | None = None  # If local search can see the error, it may stop there.
    individual_class: type[Individual] = Individual
    halt: Floats = field(default_factory=lambda: np.zeros(1))  # Set by another thread: give up at once.

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, halt=np.zeros(1))

    def with_settings(self, **settings: Any) -> Self:
        """The same problem under other limits."""
        return replace(self, **settings)

    @property
    @abstractmethod
    def X(self) -> Floats:
        """Places (n, d) in scaled space where networks are asked."""

    @abstractmethod
    def score(self, individual: Individual) -> Score: ...

    @abstractmethod
    def solve_weights(self, individual: Individual) -> None:
        """Set the weights, bias and linear term to the best ones for the individual's units."""

    @abstractmethod
    def select_units(self, individual: Individual, count: int, keep: int = 0) -> None:
        """Cut the individual down to its `count` most useful units, the first `keep` among them.

        Its weights are left for `solve_weights`.
        """

    @abstractmethod
    def grow(self, individual: Individual, count: int, rng: Generator) -> None:
        """Add `count` useful units. The weights are left for `solve_weights`."""

    @abstractmethod
    def adopt(self, network: RBFNetwork, rng: Generator) -> Individual:
        """A network from another run as an individual of this problem."""

    def check_adoptable(self, network: RBFNetwork) -> None:
        if not isinstance(network, RBFNetwork):
            raise TypeError(f"initial takes RBFNetworks, not {network!r}")
        d = self.scaling.table.shape[1]
        if network.columns and self.columns:
            if sorted(network.columns.names) != sorted(self.columns.names):
                raise ValueError(
                    f"an initial network reads the columns {network.columns.names}, "
                    f"but X has {self.columns.names}"
                )
        elif network.n_inputs != d:
            raise ValueError(f"an initial network takes {network.n_inputs} inputs, but X gives {d}")

    @property
    def for_local_search(self) -> Self:
        """The same problem, judged on what it is trained on."""
        return self

    def judged_rows(self, weighted: bool) -> dict[str, Any]:
        """The `X`, `y` and `sample_weight` that a fitness may name. Unless `weighted`, rows are repeated."""
        raise ValueError("the fitness names X or y, and this problem has no rows")

    def hold(self, individual: Individual) -> None:
        """Call this before a change of structure. Without targets, `solve_weights` keeps to the answers
        that the individual gives now."""

    def places(self, individual: Individual) -> Floats:
        """A sample of the raw rows (k, d) that the individual is asked about."""
        return self.scaling.raw(self.X[:: -(-len(self.X) // _PLACES)])

    def remember(self, individual: Individual, asked: list[Floats], rng: Generator) -> None:
        """Take note of raw rows (k, d) that the fitness has asked the individual, or its like, about."""

    def first_step(self, individual: Individual) -> float:
        """A change of the scaled outputs that is worth trying."""
        return float(individual.noise**0.5)

    def scoring_work(self, individual: Individual) -> float:
        """The cost of breeding and scoring an individual, in floating-point operations or their worth."""
        return 1e5

    def pool_errors(self, errors: list[float]) -> float:
        """The error on several problems like this one together."""
        return sum(errors) / len(errors)

    def some_places(self, count: int, rng: Generator) -> Floats:
        """Random rows (count, d) of `X`, nudged so that no two coincide."""
        chances = self.chances
        order = np.argsort(rng.exponential(size=len(chances)) * chances.max() / chances)
        places = self.X[np.resize(order, count)]
        return places + 0.01 * rng.normal(size=places.shape)

    @property
    def chances(self) -> Floats:
        """How much each row (n,) of `X` deserves a centre."""
        return np.ones(len(self.X))

    @property
    def ample_units(self) -> int:
        """The largest size to start from."""
        return max(self.min_units, min(self.max_units, max(8, len(self.X) // _ROWS_PER_UNIT)))

    @property
    def usual_shrinkage(self) -> Shrinkage:
        return Shrinkage()

    @property
    def terms(self) -> tuple[str, ...]:
        return ("linear",) * self.linear + ("bias",) * self.bias

    def nearest_norm(self, norm: str) -> str:
        return min(self.norms, key=lambda allowed: abs(NORMS.index(allowed) - NORMS.index(norm)))

    def seen_by(self, individual: Individual) -> Self:
        """The same problem, with `X` and `scaling` as this individual's own warps make them."""
        return self

    def suits(self, scaling: Scaling) -> bool:
        """Whether an individual may keep this scaling as its own."""
        return False

    def set_curves(self, individual: Individual, places: Iterable[int]) -> None:
        """Give those of the inputs that may have one a fresh curve, by the individual's `ranks`."""

    def set_loss(self, individual: Individual, name: str | None) -> None:
        """Have an individual train on another loss, if the problem offers it, and else on the problem's
        own."""
        individual.target = self.target

    def ranked_inputs(self) -> tuple[NDArray[np.intp], int]:
        """All inputs (d,), the most telling first, and how many of them clearly tell anything."""
        d = self.scaling.table.shape[1]
        return np.arange(d), d

    def first_fit(self, individual: Individual) -> None:
        """Give a blank individual its weights, if anything is known of them."""

    def new_individual(
        self,
        centers: ArrayLike,
        widths: ArrayLike = 1.0,
        norm: str | None = None,
        shrinkage: Shrinkage | None = None,
    ) -> Individual:
        """Round units at scaled centres (h, d), with widths (h,) or one width, and fitted weights."""
        individual = self.blank_individual(centers, widths, norm, shrinkage)
        self.first_fit(individual)
        return individual

    def blank_individual(
        self,
        centers: ArrayLike,
        widths: ArrayLike = 1.0,
        norm: str | None = None,
        shrinkage: Shrinkage | None = None,
    ) -> Individual:
        """Like `new_individual`, with zero weights."""
        h, d = np.shape(centers)
        individual = self.individual_class(
            centers,
            np.broadcast_to(widths, h),
            np.ones((h, d)),
            np.zeros((h, len(self.target.offset))),
            activation=self.activation,
            scaling=self.scaling,
            target=self.target,
            columns=self.columns,
            norm=self.nearest_norm(norm or "diagonal"),
        )
        individual.shrinkage, individual.terms = shrinkage or self.usual_shrinkage, self.terms
        return individual

    def naturalize(self, individual: Individual) -> None:
        """Hold what an operator returned to this problem's settings, or raise a ValueError."""
        individual.columns, individual.terms = self.columns, self.terms
        self.set_loss(individual, individual.loss)
        if not self.suits(individual.scaling):
            individual.scaling = self.scaling
        if individual.activation not in self.other_activations:
            individual.activation = self.activation
        for name, values in individual.arrays().items():
            values = np.asarray(values, dtype=float)
            absent = name in ("linear", "bias") and name not in self.terms
            setattr(individual, name, np.zeros_like(values) if absent else values)
        individual.check()
        found = individual.norm_kind
        individual.norm = self.nearest_norm(max(individual.norm, found, key=NORMS.index))
        if NORMS.index(found) > NORMS.index(individual.norm):
            individual.set_factors(individual.factors())

    def repaired(self, individual: Individual, rng: Generator) -> tuple[Individual]:
        """What a mutation returns after a change that the weights must follow."""
        self.fit_size(individual, rng)
        self.solve_weights(individual)
        return (individual,)

    def fit_size(self, individual: Individual, rng: Generator) -> bool:
        """Drop or add units until the size is allowed, and say whether any were."""
        size = individual.n_units
        if size > self.max_units:
            self.select_units(individual, self.max_units)
        elif size < self.min_units:
            self.solve_weights(individual)
            self.grow(individual, self.min_units - size, rng)
        return size != individual.n_units
