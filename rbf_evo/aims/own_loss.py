"""A loss that is known only as a NumPy function of raw targets and answers.

Local search sees a smoothed copy: for each row, the quadratic B-spline through its losses at knots that lie
one `step` apart, with one of them on the target. That takes three calls, leaves a squared error as it is, and
rounds off a corner such as a quantile's. The search chooses the step, and the bias makes up for the rounding.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..data.dataset import Rows, thinned
from ..genome.fitness import WORST
from ..kernels.compile import Floats
from ..kernels.losses import Loss
from ..model.target import Target
from .rowwise import by_row, check_rowwise

#: The least step, in deviations of the target; and the greatest through a link, as a logarithm.
_LEAST_STEP, _MOST_LOG_STEP = 1e-6, 0.5
#: With a link of its own, a loss may bend anywhere between the rows' ideal answers.
_MOST_OWN_STEP = 0.05
#: Under this bend, a logarithm is a line.
_LEAST_BEND = 0.2
#: A positive answer is at least this fraction of the mean.
_LEAST_ANSWER = 1e-14
#: The least curvature of a row, as a fraction of the mean.
_LEAST_CURVATURE = 1e-4
_KNOTS, _SHIFTS = np.array([-1.0, 0, 1])[:, None, None], np.array([0.0, -1, 1, -2, 2, -3, 3])[:, None]
_PROBES = np.array([0.0, -0.1, 0.1, -1, 1, -3, 3])[:, None, None]


@dataclass(frozen=True, eq=False, kw_only=True)
class OwnLoss(Loss):
    """`function(y, predicted)` gives (n,) or (n, m). `target` scales the outputs, and `on` gives the `rows`.

    Methods take answers on the scale of `Y`, as those of `Loss` do, or the `outputs` before the link.
    """

    function: Callable[[Floats, Floats], Any]
    name: str
    target: Target
    rows: Rows = field(repr=False)
    _bound: dict[int, Any] = field(default_factory=dict, init=False, repr=False)

    is_quadratic, uses_noise, is_compiled, code = False, True, False, 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_bound": {}}

    def on(self, rows: Rows) -> Self:
        if rows is self.rows:
            return self
        if (found := self._bound.get(id(rows))) is None:
            found = self._bound[id(rows)] = replace(self, rows=rows)
        return found

    def linked(self) -> Self | None:
        """The same loss behind the link y = exp(f), if the targets allow it."""
        offset, scale = self.target.offset, self.target.scale
        if self.rows.raw.min() < 0 or self._has_own_link or not (offset * scale).all():
            return None
        return replace(self, bend=scale / offset)

    def checked(self, wants_link: bool) -> tuple[Self, dict[str, Loss]]:
        """The loss to judge by, and the others that an individual may train on. The first has a link if it
        `wants_link`, or has no value for a negative answer. Raises a ValueError if the function is unfit."""
        sample = self.on(self.rows[thinned(np.arange(len(self.rows)), 1000)])
        y, (offset, scale) = sample.rows.raw, (self.target.offset, self.target.scale)
        start = np.broadcast_to(offset, y.shape)
        moved = start + 0.3 * scale * sample.rows.Y[::-1] + 0.01 * np.minimum(scale, np.abs(offset))
        check_rowwise(self.label, self.raw_losses, (y[::-1], start), (y, moved))
        everywhere = self.rows.raw, np.broadcast_to(offset, self.rows.raw.shape)
        check_rowwise(self.label, self.raw_losses, everywhere, everywhere)
        self.raw_losses(y[: len(y) // 2 + 1], start[: len(y) // 2 + 1])
        totals = [self.raw_losses(y, start + it * scale).mean() for it in (-1e6, -1e3, 0, 1e3, 1e6)]
        if totals[0] < totals[1] < totals[2] or totals[4] < totals[3] < totals[2]:
            raise ValueError(f"{self.label} has no minimum: it keeps falling far from the targets")
        linked = self.linked()
        if linked and (wants_link or not np.isfinite(self.raw_losses(y, -start)).all()):
            return linked, {}
        return self, {"logarithmic": linked} if linked and linked.bend.max() > _LEAST_BEND else {}

    @property
    def label(self) -> str:
        return f"the {self.name}"

    @property
    def floor(self) -> Floats | None:
        """What a network's answers (m,) are held above, so that the loss has a value."""
        return _LEAST_ANSWER * self.target.offset if np.any(self.bend) else None

    def raw_losses(self, y: Floats, predicted: Floats) -> Floats:
        """(n, 1) or (n, m), for raw targets and answers (n, m). The function gets copies."""
        given = [np.array(it[:, 0] if self.target.flat else it) for it in (y, predicted)]
        losses = by_row(self.label, lambda: self.function(*given), len(y))
        if losses.shape[1] not in (1, y.shape[1]):
            raise ValueError(f"{self.label} must return the shape ({len(y)},) or y's, not {losses.shape}")
        return losses

    def _losses(self, outputs: Floats) -> Floats:
        """(k, n, 1) or (k, n, m), for k sets of outputs (k, n, m). No value is an infinite loss."""
        k, n, m = outputs.shape
        if np.any(self.bend):  # Without the offset, which would cost a small answer its digits.
            values = self.target.offset * np.exp((self.bend * outputs).clip(np.log(_LEAST_ANSWER), 200))
        else:
            values = self.target.offset + self.target.scale * outputs
        losses = self.raw_losses(np.tile(self.rows.raw, (k, 1)), values.reshape(k * n, m))
        return np.where(np.isfinite(losses), losses, np.inf).reshape(k, n, -1)

    def outputs_for(self, answers: Floats) -> Floats:
        if not np.any(self.bend):
            return answers
        return np.log(np.maximum(1 + self.bend * answers, _LEAST_ANSWER)) / self.bend

    def answers_for(self, outputs: Floats) -> Floats:
        return np.expm1(np.minimum(self.bend * outputs, 200)) / self.bend if np.any(self.bend) else outputs

    @cached_property
    def _has_own_link(self) -> bool:
        """See `ideal`."""
        return not np.allclose(self.rows.Y, self.target.encode(self.rows.raw))

    @cached_property
    def _aims(self) -> Floats:
        """The outputs (n, m) that give the targets. Through a link, 0 counts as half the next target."""
        if not np.any(self.bend):
            return self.rows.Y
        shares = self.rows.raw / self.target.offset
        return np.log(np.maximum(shares, np.where(shares > 0, shares, 2).min(axis=0) / 2)) / self.bend

    @cached_property
    def _least(self) -> Floats:
        """About the least loss (n, 1) or (n, m) that each row can have."""
        trials = np.concatenate([self._aims + _PROBES, [self.outputs_for(self.rows.Y), 0 * self._aims]])
        return self._losses(trials).min(axis=0)

    def _excess(self, outputs: Floats) -> Floats:
        return self._losses(outputs) - self._least

    def _pooled(self, losses: Floats) -> Floats:
        """The figures (k, c) that losses (k, n, c) add up to."""
        return self.rows.fractions @ losses

    def _usual_excess(self, noise: float) -> Floats:
        """The excess (c,) of answers that all miss by the root of `noise`."""
        miss = self.step(noise**0.5)
        return np.maximum(self.rows.fractions @ self._cost_of(miss), 1e-150) * noise / miss**2

    def _cost_of(self, miss: float) -> Floats:
        """Each row's mean excess (n, c) for a miss of this size on either side, where it has a value."""
        return np.nan_to_num(self._excess(self._aims + miss * _KNOTS[::2]), posinf=0).mean(axis=0)

    @property
    def degree(self) -> float:
        small, large = (
            self.rows.fractions @ self._cost_of(self.step(0.2) * it).mean(axis=1) for it in (0.5, 1)
        )
        return float(np.log2(np.clip(large / max(small, 1e-300), 2, 4)))

    def step(self, wanted: float) -> float:
        return max(min(wanted, _MOST_LOG_STEP / (np.max(self.bend) + 1e-300)), _LEAST_STEP)

    def parameter(self, noise: float, smoothing: float) -> Any:
        """The step, and the factors (c,) with which the loss is half a squared error at this noise."""
        factors = 0.5 * noise / self._usual_excess(noise)
        return self.step(smoothing * noise**0.5), factors * self.rows.Y.shape[1] / len(factors)

    def model(self, parameter: Any, outputs: Floats, rows: Any) -> tuple[float, Floats, Floats]:
        step, factors = parameter
        step = min(step, _MOST_OWN_STEP) if self._has_own_link else step
        values, slopes, curvatures = self._spline(outputs, step)
        weights = self.rows.fractions
        # Where a loss is straight or bends down, the parabola through its least value stands in.
        secants = np.abs(slopes) / (np.abs(outputs - self._aims) + step / 2)
        curvatures = (factors * np.maximum(curvatures, secants)).max(axis=1)
        curvatures = weights * (curvatures + _LEAST_CURVATURE * (weights @ curvatures) + 1e-100)
        return float(weights @ values @ factors), weights[:, None] * factors * slopes, curvatures

    def _spline(self, outputs: Floats, step: float) -> tuple[Floats, Floats, Floats]:
        """The smoothed excess (n, c) at outputs (n, m), and its first and second derivatives (n, m)."""
        places = (outputs - self._aims) / step
        t, m = places - np.rint(places), outputs.shape[1]
        moves, each = step * (_KNOTS - t), self._least.shape[1] == m
        if each:
            below, middle, above = self._excess(outputs + moves)
        else:  # One loss for all outputs, so they move one at a time.
            trials = [self._excess(outputs + moves * alone) for alone in np.eye(m)]
            below, middle, above = np.concatenate(trials, axis=2)
        slopes, bends = (above - below) / 2, above - 2 * middle + below
        values = middle + t * slopes + (t * t / 2 + 1 / 8) * bends
        if not each:
            values = values.sum(axis=1, keepdims=True) - (m - 1) * self._excess(outputs[None])[0]
        return values, (slopes + t * bends) / step, bends / step**2

    def best_shift(self, outputs: Floats, reach: float, price: float = 0.0) -> Floats:
        """What to add (m,) to the outputs (n, m), within about ± `reach`, if that takes more than the
        fraction `price` off the excess."""
        shift, before = np.zeros(self._least.shape[1]), self._pooled(self._excess(outputs[None]))[0]
        for _ in range(3):
            trials = shift + reach / 3 * _SHIFTS
            totals = self._pooled(self._excess(outputs + trials[:, None]))
            shift, reach = np.choose(totals.argmin(axis=0), trials), reach / 4
        is_worth = (totals.min(axis=0) < (1 - price) * before) & (len(shift) == outputs.shape[1])
        return np.where(is_worth, shift, np.zeros(outputs.shape[1]))

    def held_shift(self, answers: Floats) -> Floats:
        outputs = self.outputs_for(answers)
        return self.best_shift(outputs, 3 * float(np.abs(outputs - self._aims).mean()), 1 / len(answers))

    def shifted(self, answers: Floats) -> Floats:
        shift = self.held_shift(answers)
        return self.answers_for(self.outputs_for(answers) + shift) if shift.any() else answers

    def emphasis(self, outputs: Floats, noise: float) -> Floats:
        """How much (k,) a miss of each of some outputs (k, m) costs: as much as at the row whose target is
        next in size. The mean is 1."""
        costs, sizes = self._cost_of(self.step(noise**0.5)).sum(axis=1), self._aims.sum(axis=1)
        order = np.argsort(sizes, kind="stable")
        found = np.interp(outputs.sum(axis=1), sizes[order], costs[order]).clip(1e-300)
        return (found / found.mean()).clip(1e-3)

    def score(self, outputs: Floats, Y: Floats, weights: Floats, scale: Floats) -> tuple[float, float]:
        """The loss less that of perfect answers, so that no constant in it hides a gain; and the loss."""
        loss = min(float(self._pooled(self._losses(self.outputs_for(outputs)[None])).mean()), WORST)
        return loss - self._perfect, loss

    @cached_property
    def _perfect(self) -> float:
        return float(np.nan_to_num(self._pooled(self._least[None]).mean(), posinf=0))

    def figures(self, values: Sequence[Floats], own: Floats, growth: float) -> tuple[float, ...]:
        """The losses of raw values (n, m): a network's held-out ones, with their errors `growth` times as
        large, or else its `own` if those are worse; and then some baselines' at their best levels."""
        ours, *others = map(self.target.encode, values)
        if np.any(self.bend):  # A line goes below zero.
            others = [np.maximum(it, -0.95 / self.bend) for it in others]
        answers = ours, self.target.encode(own), *map(self.shifted, others)
        (excess, loss), (_, worse), *baselines = (self.score(it, it, it, it) for it in answers)
        # The excess grows like the errors at a corner, and like their squares without one.
        noise = self.noise(ours, self.rows.Y, self.rows.fractions)
        gain = float(np.mean(self._usual_excess(noise * growth**2 + 1e-100) / self._usual_excess(noise))) - 1
        return max(loss + min(gain, abs(growth**2 - 1)) * excess, worse), *(it for _, it in baselines)

    def pool_errors(self, errors: list[float], weights: list[float] | None = None) -> float:
        return min(float(np.average(errors, weights=weights)), WORST)

    def residuals(self, outputs: Floats, Y: Floats) -> Floats:
        misses = self.misses(outputs, Y)
        return np.sign(Y - outputs) * (misses * self._usual_excess(1.0).mean() ** -0.5)[:, None]

    def misses(self, outputs: Floats, Y: Floats) -> Floats:
        return np.sqrt(self._excess(self.outputs_for(outputs)[None])[0].mean(axis=1).clip(0, 1e200))

    def deviance(self, outputs: Floats, Y: Floats, weights: Floats) -> tuple[float, Floats]:
        own = self.outputs_for(outputs)
        step = self.step(0.3 * float(np.abs(Y - outputs).mean()))
        value, slopes, _ = self.model((step, np.ones(self._least.shape[1])), own, None)
        if not 0 < value < np.inf:
            return 700.0 * np.sign(np.nan_to_num(value, nan=1)), np.zeros_like(outputs)
        return 0.5 * np.log(value), 0.5 * slopes / value / np.exp(self.bend * own)

    def noise(self, outputs: Floats, Y: Floats, weights: Floats) -> float:
        """The square of the even miss that would cost as much as these answers do."""
        excess, noise = (weights @ self._excess(self.outputs_for(outputs)[None])[0]).clip(0), 1.0
        for _ in range(6):  # One is enough for a squared error. Each halves the gap for a corner.
            noise, last = float(np.clip(noise * (excess / self._usual_excess(noise)).mean(), 1e-14, 1)), noise
            if noise > 0.7 * last:
                break
        return noise
