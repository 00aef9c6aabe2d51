"""What shapes a search."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any

from ..choices import number, one_of, suggestion, whole_number
from ..genome.individual import NORMS
from ..kernels.activations import CODES
from ..kernels.losses import SETTINGS
from .losses import as_loss
from .operator import STAGES, Operator, as_operators

MOST_UNITS = 4096
USUAL_UNITS, USUAL_DEPTH = (1, 64), 60
LEAVE_ONE_OUT = "leave_one_out"
_OPEN = ("auto", None)
_OPTIONAL = ("crossover", "mutation", "refine")


@dataclass(frozen=True, kw_only=True)
class Config:
    """The settings of a search; docs/configuration.md describes each.

    Each stage takes a built-in name, a function, "module:function", an `Operator`, or a list of
    these. "auto" leaves the choice to the search, and `result.config` shows what it chose.
    """

    task: str | None = None
    units: int | tuple[int, int] | None = None
    norm: str | None = None
    activation: str | None = None
    bias: bool = True
    linear: bool = True
    scaling: str = "robust"
    set_aside: bool | None = None
    extrapolation: str | None = None
    loss: Any = None
    monotone: Any = None
    bounds: Any = None
    regularization: float = 1.0
    validation: float | str | None = None
    search_rows: int = 20_000

    population: Any = None  # Like `offspring`, `depth` and `rounds`, a whole number once it is settled.
    offspring: Any = None
    elite: int | None = None
    islands: int = 1
    migration_interval: int = 5

    initializer: Any = "auto"
    selection: Any = "auto"
    crossover: Any = "auto"
    mutation: Any = "auto"
    refine: Any = "auto"
    fitness: Any = "loss"
    survival: Any = "auto"
    finish: Any = "auto"
    crossover_share: float = 0.2
    mutation_share: float | None = None
    adapt_shares: bool = True
    refine_share: float = 1.0
    depth: Any = None
    rounds: Any = None
    lamarckian: bool = True

    def __new__(cls, *positional: Any, **settings: Any) -> "Config":
        for name in settings:
            if name not in cls.__dataclass_fields__:
                raise TypeError(f"unknown setting {name!r}: {suggestion(name, cls.__dataclass_fields__)}")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        settled = vars(self)  # Frozen for users; here each value gets its one normal form.
        for name, names in (
            ("task", ("regression", "classification")),
            ("norm", NORMS),
            ("activation", CODES),
            ("extrapolation", ("trend", "units")),
        ):
            if settled[name] is not None:
                one_of(name, settled[name], names)
        for name, normal in (("loss", as_loss), ("monotone", _monotone), ("bounds", _bounds)):
            settled[name] = None if settled[name] is None else normal(settled[name])
        one_of("scaling", self.scaling, ("robust", "standard"))
        open_flags = ["set_aside"] * (self.set_aside is not None)
        for name in ("bias", "linear", "adapt_shares", "lamarckian", *open_flags):
            if settled[name] not in (True, False):
                raise ValueError(f"{name} must be True or False, not {settled[name]!r}")
            settled[name] = bool(settled[name])
        sizes = [name for name in ("population", "offspring", "depth", "rounds") if settled[name] is not None]
        for name in ("islands", "migration_interval", *sizes):
            settled[name] = whole_number(name, settled[name], 1)
        settled["search_rows"] = whole_number("search_rows", self.search_rows, 100)
        for name, most in (("regularization", inf), ("crossover_share", 1), ("refine_share", 1)):
            settled[name] = number(name, settled[name], most)
        if self.mutation_share is not None:
            settled["mutation_share"] = number("mutation_share", self.mutation_share, 1)
        if self.elite is not None:
            settled["elite"] = whole_number("elite", self.elite, 1, self.population or inf)
        if self.units is not None:
            settled["units"] = _units(self.units)
        if isinstance(self.validation, str):
            one_of("validation", self.validation, [LEAVE_ONE_OUT])
        elif self.validation is not None:
            fraction = number("validation", self.validation)
            if fraction >= 1 and (fraction % 1 or not 2 <= fraction <= 20):
                raise ValueError(
                    f"validation must be 0, a share below 1, or 2 to 20 folds, not {self.validation!r}"
                )
            settled["validation"] = fraction if fraction % 1 else int(fraction)
        for stage in STAGES:
            if settled[stage] == "auto" == self.__dataclass_fields__[stage].default:
                continue
            settled[stage] = as_operators(stage, settled[stage])
            if stage not in _OPTIONAL and not any(operator.share for operator in settled[stage]):
                raise ValueError(f"{stage} needs at least one operator with a share above 0")
        if self.finish != "auto" and len(self.finish) > 1:
            raise ValueError(f"finish takes one operator, not {len(self.finish)}")

    @property
    def unit_range(self) -> tuple[int, int]:
        return (self.units, self.units) if isinstance(self.units, int) else self.units or USUAL_UNITS

    @property
    def has_own_fitness(self) -> bool:
        """Whether `fitness` was set to anything but its default."""
        return bool(self.fitness != as_operators("fitness", "loss"))

    @property
    def has_own_loss(self) -> bool:
        """Whether `loss` is one that is written in NumPy."""
        return self.loss not in (None, *SETTINGS)

    @property
    def loss_name(self) -> str:
        """That of such a loss, for reports."""
        loss = Operator(self.loss) if isinstance(self.loss, str) else self.loss
        if loss.function == "quantile":
            return f"{loss.parameters.get('level', 0.5):g} quantile loss"
        if loss.function == "max":
            return "largest error"
        return loss.label if loss.label.endswith("loss") else f"{loss.label} loss".removeprefix("<lambda> ")

    def settle(self, **choices: Any) -> "Config":
        """A copy in which those of the named settings that were left at "auto" or None are chosen."""
        return self.replace(**{key: it for key, it in choices.items() if getattr(self, key) in _OPEN})

    def replace(self, **settings: Any) -> "Config":
        """A copy with some settings changed."""
        return dataclasses.replace(self, **settings)

    def to_dict(self) -> dict[str, Any]:
        """The settings as plain data, with operators by name."""
        plain = {
            name: [operator.to_dict() for operator in value] if name in STAGES and value != "auto" else value
            for name, value in vars(self).items()
        }
        if isinstance(self.loss, Operator):
            plain["loss"] = {"name": self.loss.name, **self.loss.parameters}
        return plain


def _monotone(monotone: Any) -> Any:
    if not isinstance(monotone, Mapping) or not all(isinstance(it, str | Integral) for it in monotone):
        raise ValueError(
            f"monotone takes inputs by name or place, as in {{'dose': -1, 2: 1}}, not {monotone!r}"
        )
    for name, sign in monotone.items():
        if sign not in (-1, 0, 1):
            raise ValueError(f"monotone takes 1 for rising or -1 for falling, but {name!r} has {sign!r}")
    pairs = ((name if isinstance(name, str) else int(name), int(it)) for name, it in monotone.items() if it)
    return _Hashable(pairs) or None


class _Hashable(dict[Any, int]):
    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def _bounds(bounds: Any) -> tuple[float | None, float | None] | None:
    ends = list(bounds) if isinstance(bounds, Iterable) else []
    if len(ends) != 2 or not all(it is None or isinstance(it, Real) for it in ends):
        raise ValueError(f"bounds must be (low, high), with None for an open side, not {bounds!r}")
    low, high = (side if it is None else float(it) for it, side in zip(ends, (-inf, inf), strict=True))
    if not low < high:
        raise ValueError(f"bounds must have the low one first, not {bounds!r}")
    return None if (low, high) == (-inf, inf) else (low if low > -inf else None, high if high < inf else None)


def _units(units: Any) -> int | tuple[int, int]:
    if not isinstance(units, tuple | list):
        return whole_number("units", units, 1, MOST_UNITS)
    sizes = [whole_number("units", size, 1, MOST_UNITS) for size in units]
    if len(sizes) != 2 or sizes[0] > sizes[1]:
        raise ValueError(f"units must be one number or (fewest, most), not {units!r}")
    return sizes[0], sizes[1]
