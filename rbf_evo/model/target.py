"""What a network's outputs mean."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..kernels.compile import Floats
from ..kernels.losses import class_indices
from .export.program import Program
from .labels import label_type, plain_labels, read_labels
from .part import Part, read

#: The floor and the ceiling of an output that has none. They are finite, as JSON and C source need.
NO_FLOOR, NO_CEILING = -float(np.finfo(float).max), float(np.finfo(float).max)
#: The link is flat past this exponent, so that a far row gets a huge answer and not an infinite one.
MOST_EXPONENT = 200.0


class _Target(msgspec.Struct):
    names: tuple[str, ...] | None
    flat: bool
    offset: Annotated[Floats, "m"]
    scale: Annotated[Floats, "m"]
    bend: Annotated[Floats, "m"]
    floor: Annotated[Floats, "m"]
    ceiling: Annotated[Floats, "m"]
    labels: list[str | bool | int | float] | None
    label_type: str | None


@dataclass(frozen=True, eq=False)
class Target(Part):
    """For regression, with `offset`, `scale`, `bend`, `floor` and `ceiling` each (m,), an output f becomes

        y = clip(offset + scale · link(f), floor, ceiling),
        link(f) = (exp(bend · f) − 1) / bend, or f if bend is 0.

    So f is a standardised log(y − c), with c = offset − scale / bend. By default there is no bend
    and no bound.

    A classifier has `labels` (classes,), and offset 0 and scale 1. With two classes its one
    output is the log-odds of the second; with more, its outputs go through a softmax.
    `flat` says that y came as (n,) and not (n, m); `names` are the targets' names, if known.
    """

    offset: Floats
    scale: Floats
    labels: NDArray[Any] | None = None
    flat: bool = False
    names: tuple[str, ...] | None = None
    bend: Floats = field(default_factory=lambda: np.empty(0))
    floor: Floats = field(default_factory=lambda: np.empty(0))
    ceiling: Floats = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        for name, default in (("bend", 0.0), ("floor", NO_FLOOR), ("ceiling", NO_CEILING)):
            given = np.array(getattr(self, name), dtype=float)
            object.__setattr__(self, name, given if given.size else np.full(len(self.offset), default))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and all(
            np.array_equal(getattr(self, name), getattr(other, name)) for name in self.__dataclass_fields__
        )

    @cached_property
    def is_bent(self) -> bool:
        return bool(self.bend.any())

    @cached_property
    def is_bounded(self) -> bool:
        return bool((self.floor > NO_FLOOR).any() or (self.ceiling < NO_CEILING).any())

    def bounded(self, low: Any = None, high: Any = None) -> "Target":
        """With this floor and ceiling, each a number or (m,), in place of its own. None is no bound."""
        floor, ceiling = np.zeros((2, len(self.offset)))
        floor[:], ceiling[:] = NO_FLOOR if low is None else low, NO_CEILING if high is None else high
        return replace(self, floor=floor, ceiling=ceiling)

    def within_bounds(self, answers: Floats) -> Floats:
        """Standardised values (n, m), held to the floor and the ceiling."""
        if not self.is_bounded:
            return answers
        with np.errstate(over="ignore"):
            ends = (np.array([self.floor, self.ceiling]) - self.offset) / np.where(self.scale, self.scale, 1)
        return answers.clip(*ends)

    def decode(self, outputs: Floats) -> NDArray[Any]:
        """Raw values or labels for outputs (n, m), which this may overwrite."""
        if self.labels is not None:
            return self.labels[class_indices(outputs)]
        values = self.values(outputs)
        return values[:, 0] if self.flat else values

    def bent(self, bend: Any) -> "Target":
        """With this bend, a number or (m,), or itself for none."""
        return replace(self, bend=np.full(len(self.offset), bend)) if np.any(bend) else self

    def unbent(self, outputs: Floats) -> Floats:
        """link(f) for outputs (n, m), which this may overwrite."""
        if self.is_bent:
            bent = np.expm1(np.minimum(self.bend * outputs, MOST_EXPONENT))
            np.divide(bent, self.bend, out=outputs, where=self.bend != 0)
        return outputs

    def values(self, outputs: Floats) -> Floats:
        """Raw values (n, m) for a regression's outputs (n, m), which this may overwrite."""
        outputs = self.unbent(outputs)
        outputs *= self.scale
        outputs += self.offset
        return outputs.clip(self.floor, self.ceiling, out=outputs) if self.is_bounded else outputs

    def slopes(self, outputs: Floats) -> Floats:
        """The derivatives (n, m) of `values` by the outputs (n, m)."""
        exponents, values = self.bend * outputs, self.values(outputs.copy())
        moves = (exponents < MOST_EXPONENT) & (values > self.floor) & (values < self.ceiling)
        return moves * self.scale * np.exp(np.minimum(exponents, MOST_EXPONENT))

    def curvatures(self, outputs: Floats, slopes: Floats, curvatures: Floats) -> Floats:
        """The second derivatives (n, m, d, d) of `values`, from the outputs' own first and second."""
        bent = curvatures + self.bend[:, None, None] * slopes[..., None] * slopes[..., None, :]
        return self.slopes(outputs)[..., None, None] * bent

    def encode(self, values: Floats) -> Floats:
        """The outputs (n, m) that give raw values (n, m), bounds aside.

        A bent link never reaches its c. Values at or past it get the output that comes within rounding of it.
        """
        outputs = (values - self.offset) / np.where(self.scale != 0, self.scale, 1)
        logs = np.log1p(np.maximum(self.bend * outputs, np.finfo(float).eps - 1))
        return np.divide(logs, self.bend, out=outputs, where=self.bend != 0)

    def stretch(self, outputs: Floats) -> Floats:
        """The link's slope (n, m) alone: an answer that is held at a bound is no surer for it."""
        return np.abs(self.scale) * np.exp(np.minimum(self.bend * outputs, MOST_EXPONENT))

    def carry(self, outputs: Floats, other: "Target") -> Floats:
        """The outputs (n, m) that give the same values under another target."""
        return outputs if self == other else other.encode(self.values(outputs.copy()))

    def stored(self) -> Any:
        return {
            "names": None if self.names is None else [str(name) for name in self.names],
            "flat": bool(self.flat),
            **{
                it: np.asarray(getattr(self, it), float).tolist()
                for it in ("offset", "scale", "bend", "floor", "ceiling")
            },
            "labels": None if self.labels is None else plain_labels(self.labels),
            "label_type": None if self.labels is None else label_type(self.labels),
        }

    @classmethod
    def from_stored(cls, record: Any, sizes: dict[str, int]) -> Self:
        it, labels, m = read(record, _Target, sizes), None, sizes["m"]
        if it.labels is not None:
            if len(it.labels) != max(m, 2):
                raise ValueError(f"a network of {m} outputs needs {max(m, 2)} labels")
            labels = read_labels(it.labels, str(it.label_type))
        elif it.flat and m > 1:
            raise ValueError(f"a flat target has one output, not {m}")
        if (it.floor > it.ceiling).any():
            raise ValueError("the target has a floor above its ceiling")
        return cls(it.offset, it.scale, labels, it.flat, it.names, it.bend, it.floor, it.ceiling)

    def export(self, program: Program, y: str = "y") -> None:
        """Turn the outputs in the variable `y` into raw values."""
        bent = f"where(BENT, expm1(minimum(BEND * {y}, {_most_exponent(program)})) / BEND, {y})"
        value = f"TARGET_OFFSET + TARGET_SCALE * {bent if self.is_bent else y}"
        program.add(
            f"{y} = minimum(maximum({value}, FLOOR), CEILING)" if self.is_bounded else f"{y} = {value}",
            program.outer,
            bent=self.bend != 0,
            bend=np.where(self.bend != 0, self.bend, 1),
            target_offset=np.asarray(self.offset, float),
            target_scale=np.asarray(self.scale, float),
            floor=_inward(self.floor, np.inf, program),
            ceiling=_inward(self.ceiling, -np.inf, program),
        )

    def export_stretch(self, program: Program) -> None:
        """`spread` times the `stretch` at the outputs `middle`, as `deviation`."""
        slope = f" * exp(minimum(BEND * middle, {_most_exponent(program)}))" * self.is_bent
        size = np.abs(np.asarray(self.scale, float))
        program.add(f"deviation = SIZE * spread{slope}", program.outer, size=size, bend=self.bend)

    def export_answers(self, program: Program, name: str) -> None:
        """Give "prediction", and a classifier's "probabilities", from the values or logits of that name."""
        if self.labels is None:
            return program.add(f'yield "prediction", {name}')
        # Of two classes, the first has the logit 0.
        logits = f"where(SECOND, {name}, 0.0)" if len(self.offset) == 1 else name
        return program.add(
            f"""
            logits = outer({logits})
            best = likeliest(logits)
            yield "prediction", best
            chances = softmax(logits)
            yield "probabilities", chances""",
            second=[False, True],
        )


def _most_exponent(program: Program) -> float:
    return min(MOST_EXPONENT, round(0.75 * np.log(float(np.finfo(program.outer).max)), 0))


def _inward(bounds: Floats, towards: float, program: Program) -> Floats:
    """The nearest numbers (m,) of the program's precision that do not lie outside the bounds."""
    largest = float(np.finfo(program.outer).max)
    rounded = bounds.clip(-largest, largest).astype(program.outer)
    is_outside = rounded < bounds if towards > 0 else rounded > bounds
    return np.where(is_outside, np.nextafter(rounded, rounded.dtype.type(towards)), rounded).astype(float)
