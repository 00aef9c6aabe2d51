"""The radial functions φ. Training, prediction, kriging and the exports all take theirs from ACTIVATIONS."""

import math
from math import sqrt  # noqa: F401 (The formulas call it.)
from typing import NamedTuple

import numpy as np

from .compile import Floats, inner, switch


class Activation(NamedTuple):
    """The `value` φ, its `slope` dφ/ds and its `second` and `third` derivatives, at the squared distance s.

    Each is a formula of numbers, s, + - * /, exp and sqrt, and the derivatives may use `phi`. Only one that
    `decays` is a covariance, and is tried unasked: others grow without end past the rows. Kriging builds
    polynomials from units of `trend_width` half ranges; wider ones would need huge weights.
    """

    value: str
    slope: str
    second: str
    third: str
    decays: bool = True
    trend_width: float = 2.0


ACTIVATIONS = {
    "gaussian": Activation("exp(-s)", "-phi", "phi", "-phi", trend_width=1.0),
    "inverse_quadratic": Activation("1.0 / (1.0 + s)", "-phi * phi", "2.0 * phi**3", "-6.0 * phi**4"),
    "matern": Activation(
        "(1.0 + sqrt(5.0 * s) + 5.0 / 3.0 * s) * exp(-sqrt(5.0 * s))",
        "-5.0 / 6.0 * (1.0 + sqrt(5.0 * s)) * exp(-sqrt(5.0 * s))",
        "25.0 / 12.0 * exp(-sqrt(5.0 * s))",
        "-125.0 / 24.0 * exp(-sqrt(5.0 * s)) / sqrt(5.0 * s + 1e-200)",  # Only ever times a power of s.
        trend_width=2.5,
    ),
    "inverse_multiquadric": Activation(
        "1.0 / sqrt(1.0 + s)", "-0.5 * phi * phi * phi", "0.75 * phi**5", "-1.875 * phi**7"
    ),
    "multiquadric": Activation(
        "sqrt(1.0 + s)", "0.5 / phi", "-0.25 / phi**3", "0.375 / phi**5", decays=False
    ),
}
CODES = {name: code for code, name in enumerate(ACTIVATIONS)}

_ROUNDER = 1.5 * 2.0**52  # Adding it leaves the nearest integer in the low bits.
_TAYLOR = tuple(1.0 / math.factorial(power) for power in range(12, -1, -1))
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10


@inner
def exp(x: float) -> float:
    """For x up to 700, as a polynomial, because a call to the library's does not vectorise.

    It is zero from 1e-100 down, which keeps slow subnormal numbers out of later products.
    """
    rounded = _ROUNDER + x * (1.0 / math.log(2.0))
    k = rounded - _ROUNDER
    rest = (x - k * _LN2_HIGH) - k * _LN2_LOW
    value = 0.0
    for coefficient in _TAYLOR:
        value = value * rest + coefficient
    power_of_two = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52)  # k in the exponent's bits
    return 0.0 if x < -230.0 else value * power_of_two.view(np.float64)


# abs, because rounding can leave a distance just below 0.
_LOOP = """\
for i in range(len(values)):
    s = abs(values[i])
    phi = {0.value}
    values[i], slopes[i] = phi, {0.slope}"""

#: activate(code, values, slopes) turns squared distances (n,) into φ in place, and writes dφ/ds (n,).
activate = switch("activate", "values, slopes", [*map(_LOOP.format, ACTIVATIONS.values())], globals())
_HIGHER = "\n    seconds[i], thirds[i] = {0.second}, {0.third}"
#: The same with two more derivatives.
differentiate = switch(
    "differentiate",
    "values, slopes, seconds, thirds",
    [*map((_LOOP + _HIGHER).format, ACTIVATIONS.values())],
    globals(),
)


def radial(activation: str, squares: Floats) -> tuple[Floats, Floats]:
    """φ and dφ/ds at squared distances of any shape, which this may overwrite."""
    values, slopes = np.ascontiguousarray(squares), np.empty(squares.shape)
    activate(CODES[activation], values.reshape(-1), slopes.reshape(-1))
    return values, slopes
