"""The genes of a kriging network, and the prior on them."""

from typing import Any, NamedTuple

import numpy as np

from ..kernels.compile import Floats

#: The prior on the scales, strengths and decays: the usual value, the deviation of one input's from the mean
#: over the inputs, and that of the mean.
_USUAL, _WITHIN, _BETWEEN = np.array([(-1.0, 0.0, 0.3), (0.8, 1.5, 0.5), (1.5, 3.0, 0.7)])[:, :, None]
#: The prior's deviations for a ridge, for the bend, and for a bump's centre, log scales and log variance.
_RIDGE_SPREAD, _BEND_SPREAD, _BUMP_SPREADS = 0.25, 0.5, (1.5, 1.0, 4.0)
#: What a choice must gain in log likelihood, beyond the price of its own numbers.
_LOG_PRICE, _RIDGE_PRICE, _BUMP_PRICE = 1.5, 1.0, 4.0
#: Few rows can be interpolated by chance, so each factor of e in the noise is granted this much likelihood,
#: from the second number, a logarithm, up to a noise as large as the units' own variance.
_NOISE_FAVOUR, _FAINT_NOISE = 0.07, -12.0


class Kernel(NamedTuple):
    """The covariance of an output at two scaled rows z and z', up to a factor:

        φ(‖exp(scales) ∘ (z − z')‖² + ‖ridges (z − z')‖²) + trends + bumps + exp(noise) if z is z'

    Input i has a trend of degree 1, or of a higher one if `curved`, whose term of degree j + 1 has the
    variance exp(strengths[i] − j · exp(decays[i])). A bump is a free unit: a centre (d,), log scales (d,)
    and the log variance of its weight. The target's `link` is "none", "bent" by `bend`, or "log".

    `scales`, `strengths` and `decays` are (d,), `ridges` (r, d), `bumps` (k, 2d + 1), and the next two (1,).
    If `thinned`, these numbers are fitted to the rows without their crowds.
    """

    activation: str
    log_inputs: bool
    link: str
    curved: bool
    scales: Floats
    strengths: Floats
    decays: Floats
    ridges: Floats
    bumps: Floats
    bend: Floats
    noise: Floats
    thinned: bool = False

    @classmethod
    def usual(cls, inputs: int, activation: str, log_inputs: bool, link: str, curved: bool) -> "Kernel":
        numbers = np.repeat([[-0.5 - 0.5 * np.log(inputs)], [-1], [0]], inputs, axis=1)
        extras = np.empty((0, inputs)), np.empty((0, 2 * inputs + 1)), np.zeros(1), np.full(1, -7.0)
        return cls(activation, log_inputs, link, curved, numbers[0], numbers[1], numbers[2], *extras)

    @property
    def form(self) -> tuple[object, ...]:
        """All but its numbers."""
        return *self[:4], len(self.ridges), len(self.bumps), self.thinned

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for equal kernels, and hashable."""
        return *self.form, self.vector().tobytes()

    def _numbers(self) -> tuple[Floats, ...]:
        return self[4:-1]

    def vector(self) -> Floats:
        """The real numbers, in the order of the fields."""
        return np.concatenate(self._numbers(), axis=None)

    def with_vector(self, vector: Floats) -> "Kernel":
        parts, start = [], 0
        for part in self._numbers():
            parts.append(vector[start : start + part.size].reshape(part.shape))
            start += part.size
        fields: list[Any] = [*self[:4], *parts, self.thinned]
        return Kernel(*fields)

    def limits(self) -> tuple[Floats, Floats]:
        """Bounds on the vector that keep the arithmetic finite."""
        sizes = [part.size for part in self._numbers()]
        low, high = np.repeat([[-12.0, -25, -2, -50, -20, -3, -35], [5, 20, 3, 50, 20, 3, 12]], sizes, axis=1)
        return low, high

    def prior(self) -> tuple[float, Floats, Floats]:
        """Minus the log of the prior, with its gradient (p,) and curvature (p, p) by the vector."""
        d, vector = len(self.scales), self.vector()
        offsets = vector[: 3 * d].reshape(3, d) - _USUAL
        offsets[0] += 0.5 * np.log(d)  # Distances grow with √d.
        means = offsets.sum(axis=1, keepdims=True) / d
        offsets -= means
        # The inputs are alike, but with the tails of Student's t of 3 degrees: one may have no effect at all.
        value = 2 * np.log1p((offsets / _WITHIN) ** 2 / 3).sum() + 0.5 * ((means / _BETWEEN) ** 2).sum()
        stiffness = 4 / (3 * _WITHIN**2 + offsets**2)
        pulls = stiffness * offsets
        pulls += (means / _BETWEEN**2 - pulls.sum(axis=1, keepdims=True)) / d

        spreads = [_RIDGE_SPREAD, *_BUMP_SPREADS * len(self.bumps), _BEND_SPREAD, 5.0]
        precisions = np.repeat(spreads, [self.ridges.size, *[d, d, 1] * len(self.bumps), 1, 1]) ** -2
        precisions = np.concatenate([stiffness, precisions], axis=None)
        slopes, curvature = precisions * vector, np.diag(precisions)
        value += 0.5 * slopes[3 * d : -1] @ vector[3 * d : -1]
        slopes[: 3 * d] = pulls.ravel()
        for k, row in enumerate(stiffness):
            block = slice(k * d, (k + 1) * d)
            curvature[block, block] += (row.sum() + _BETWEEN[k, 0] ** -2) / d**2 - (row + row[:, None]) / d

        above, beyond = np.logaddexp(0, [self.noise[0] - _FAINT_NOISE, self.noise[0]])
        value -= _NOISE_FAVOUR * (above - beyond)
        slopes[-1] = _NOISE_FAVOUR * (np.exp(-above) - np.exp(-beyond))
        value += _LOG_PRICE * (self.log_inputs + (self.link == "log"))
        value += _RIDGE_PRICE * len(self.ridges) + _BUMP_PRICE * len(self.bumps)
        return float(value), slopes, curvature
