"""The radial functions φ, each as a function of the squared distance s = z².

To add one, give its formula in FORMULAS and a branch in `activate`.
"""

import math

import numpy as np

from .compile import Floats, inner

#: Exports copy these, so they use only numbers, s, + - * /, exp and sqrt.
FORMULAS = {
    "gaussian": "exp(-s)",
    "multiquadric": "sqrt(1.0 + s)",
    "inverse_multiquadric": "1.0 / sqrt(1.0 + s)",
    "inverse_quadratic": "1.0 / (1.0 + s)",
    "matern": "(1.0 + sqrt(5.0 * s) + 5.0 / 3.0 * s) * exp(-sqrt(5.0 * s))",
}
CODES = {name: code for code, name in enumerate(FORMULAS)}
GAUSSIAN, MULTIQUADRIC, INVERSE_MULTIQUADRIC, INVERSE_QUADRATIC, MATERN = CODES.values()

_ROUNDER = 1.5 * 2.0**52  # Adding it leaves the nearest integer in the low bits.
_TAYLOR = tuple(1.0 / math.factorial(power) for power in range(12, -1, -1))
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10


@inner
def decay(s: float) -> float:
    """exp(-s) for s >= 0, as a polynomial, because a call to exp does not vectorise.

    It is zero from 1e-100 down, which keeps slow subnormal numbers out of later products.
    """
    rounded = _ROUNDER - s * (1.0 / math.log(2.0))
    k = rounded - _ROUNDER
    rest = (-s - k * _LN2_HIGH) - k * _LN2_LOW
    value = 0.0
    for coefficient in _TAYLOR:
        value = value * rest + coefficient
    power_of_two = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52)  # k in the exponent's bits
    return 0.0 if s > 230.0 else value * power_of_two.view(np.float64)


@inner
def activate(code: int, values: Floats, slopes: Floats) -> None:
    """Turn squared distances (n,) into φ in place, and write dφ/ds to `slopes` (n,)."""
    if code == GAUSSIAN:
        for i in range(len(values)):
            phi = decay(abs(values[i]))  # abs, because rounding can leave a distance just below 0
            values[i], slopes[i] = phi, -phi
    elif code == MULTIQUADRIC:
        for i in range(len(values)):
            phi = math.sqrt(1.0 + values[i])
            values[i], slopes[i] = phi, 0.5 / phi
    elif code == INVERSE_MULTIQUADRIC:
        for i in range(len(values)):
            phi = 1.0 / math.sqrt(1.0 + values[i])
            values[i], slopes[i] = phi, -0.5 * phi * phi * phi
    elif code == INVERSE_QUADRATIC:
        for i in range(len(values)):
            phi = 1.0 / (1.0 + values[i])
            values[i], slopes[i] = phi, -phi * phi
    elif code == MATERN:
        for i in range(len(values)):
            r = math.sqrt(5.0 * abs(values[i]))
            tail = decay(r)
            values[i], slopes[i] = (1.0 + r + r * r * (1.0 / 3.0)) * tail, -5.0 / 6.0 * (1.0 + r) * tail
