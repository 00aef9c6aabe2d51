"""The units' derivatives by the inputs, and those of an equation's residual by the units.

A jet is a value with its derivatives up to some order, by column (c, n): the value, the d slopes, and the
second derivatives in the order of `triangle`. A unit has the centre c and the metric M = AᵀA, so that
s = δᵀMδ with δ = z − c. Then g = ∇s = 2Mδ, ∇φ = φ′g and ∇²φ = φ″ggᵀ + 2φ′M.
"""

from functools import cache

import numpy as np

from .activations import CODES, differentiate
from .blas import add_scaled, clear
from .compile import Floats, inner, kernel
from .warps import Index


@cache
def triangle(d: int) -> Index:
    """The rows and columns (2, d(d + 1)/2) of a (d, d) matrix's diagonal, and then of its upper triangle."""
    return np.array([np.concatenate([np.arange(d), side]) for side in np.triu_indices(d, 1)], np.int64)


def jet_size(d: int, order: int) -> int:
    return (1, 1 + d, 1 + d + d * (d + 1) // 2)[order]


def symmetric(entries: Floats, d: int) -> Floats:
    """Matrices (..., d, d) from their entries (..., d(d + 1)/2) in the order of `triangle`."""
    return entries[..., _places(d)]


@cache
def _places(d: int) -> Index:
    places, (rows, columns) = np.empty((d, d), np.int64), triangle(d)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return places


def unit_jets(
    activation: str, Z: Floats, centers: Floats, metrics: Floats, weights: Floats, order: int
) -> Floats:
    """The jets (m, c, n) of the units' sum at Z (d, n), for metrics (h, d, d) and weights (h, m)."""
    d, n = Z.shape
    jets = np.zeros((weights.shape[1], jet_size(d, order), n))
    Z, centers, metrics, weights = (np.array(it, float, order="C") for it in (Z, centers, metrics, weights))
    _add_jets(CODES[activation], Z, centers, metrics, weights, triangle(d), np.empty((2 * d + 4, n)), jets)
    return jets


def unit_rows(
    activation: str,
    Z: Floats,
    centers: Floats,
    metrics: Floats,
    slopes: Floats,
    weights: Floats | None = None,
    entries: int = 0,
) -> tuple[Floats, Floats]:
    """For a residual with the `slopes` (c, n) by one output's jet: its derivatives (h, n) by the weights.

    Given these (h,), also those (h, d + entries, n) by each centre and the first entries of each metric.
    """
    (d, n), h = Z.shape, len(centers)
    by_weight, by_unit = np.empty((h, n)), np.empty((h, 0 if weights is None else d + entries, n))
    given = Z, centers, metrics, slopes, np.empty(h) if weights is None else weights
    Z, centers, metrics, slopes, factors = (np.array(it, float, order="C") for it in given)
    work = np.empty((3 * d + 6, n))
    _rows(CODES[activation], Z, centers, metrics, factors, slopes, triangle(d), work, by_weight, by_unit)
    return by_weight, by_unit


@inner
def _add_product(factor: float, a: Floats, b: Floats, out: Floats) -> None:
    for t in range(len(out)):
        out[t] += factor * a[t] * b[t]


@inner
def _place(activation: int, Z: Floats, center: Floats, metric: Floats, work: Floats) -> None:
    """Write to `work`: φ and its first three derivatives by s (4, n), then δ (d, n) and g (d, n)."""
    d, n = Z.shape
    offsets, pulls = work[4 : 4 + d], work[4 + d : 4 + 2 * d]
    clear(pulls)
    clear(work[:1])
    for i in range(d):
        for t in range(n):
            offsets[i, t] = Z[i, t] - center[i]
    for i in range(d):
        for k in range(d):
            if metric[i, k] != 0.0:
                add_scaled(2.0 * metric[i, k], offsets[k], pulls[i])
        _add_product(0.5, offsets[i], pulls[i], work[0])
    differentiate(activation, work[0], work[1], work[2], work[3])


@kernel
def _add_jets(
    activation: int,
    Z: Floats,
    centers: Floats,
    metrics: Floats,
    weights: Floats,
    entries: Index,
    work: Floats,
    jets: Floats,
) -> None:
    (d, n), size = Z.shape, jets.shape[1]
    first, second, pulls = work[1], work[2], work[4 + d :]
    for j in range(len(centers)):
        _place(activation, Z, centers[j], metrics[j], work)
        for s in range(len(jets)):
            weight = weights[j, s]
            add_scaled(weight, work[0], jets[s, 0])
            for i in range(d if size > 1 else 0):
                _add_product(weight, first, pulls[i], jets[s, 1 + i])
            for e in range(size - 1 - d):
                i, k = entries[0, e], entries[1, e]
                out, a, b, twice = jets[s, 1 + d + e], pulls[i], pulls[k], 2.0 * metrics[j, i, k]
                for t in range(n):
                    out[t] += weight * (second[t] * a[t] * b[t] + twice * first[t])


@kernel
def _rows(
    activation: int,
    Z: Floats,
    centers: Floats,
    metrics: Floats,
    weights: Floats,
    slopes: Floats,
    entries: Index,
    work: Floats,
    by_weight: Floats,
    by_unit: Floats,
) -> None:
    """With the slopes a, b and C, a unit adds aφ + φ′p + φ″q, where p = b·g + 2 tr(CM) and q = gᵀCg.

    That changes by α ds + v·dg + 2φ′ tr(C dM), with α = aφ′ + φ″p + φ‴q and v = φ′b + 2φ″Cg.
    """
    (d, n), size = Z.shape, len(slopes)
    value, first, second, third = work[0], work[1], work[2], work[3]
    offsets, pulls, sums = work[4 : 4 + d], work[4 + d : 4 + 2 * d], work[4 + 2 * d :]
    v, p, q, a = sums[:d], sums[d], sums[d + 1], slopes[0]
    for j in range(len(centers)):
        metric, weight = metrics[j], weights[j]
        _place(activation, Z, centers[j], metric, work)
        clear(sums)
        for e in range(size - 1 - d):
            i, k = entries[0, e], entries[1, e]
            add_scaled(2.0 * metric[i, k], slopes[1 + d + e], p)
            _add_product(0.5, slopes[1 + d + e], pulls[k], v[i])
            _add_product(0.5, slopes[1 + d + e], pulls[i], v[k])
        for i in range(d if size > 1 else 0):
            _add_product(1.0, slopes[1 + i], pulls[i], p)
            _add_product(1.0, v[i], pulls[i], q)
        out = by_weight[j]
        for t in range(n):
            out[t] = a[t] * value[t] + first[t] * p[t] + second[t] * q[t]
        if not by_unit.shape[1]:
            continue
        alpha = p
        for t in range(n):
            alpha[t] = weight * (a[t] * first[t] + second[t] * p[t] + third[t] * q[t])
        for i in range(d if size > 1 else 0):
            out, b = v[i], slopes[1 + i]
            for t in range(n):
                out[t] = weight * (first[t] * b[t] + 2.0 * second[t] * out[t])
        for i in range(d):
            out, g = by_unit[j, i], pulls[i]
            for t in range(n):
                out[t] = -alpha[t] * g[t]
            for k in range(d):
                if metric[i, k] != 0.0:
                    add_scaled(-2.0 * metric[i, k], v[k], out)
        for e in range(by_unit.shape[1] - d):
            i, k = entries[0, e], entries[1, e]
            out, x, y, vx, vy = by_unit[j, d + e], offsets[i], offsets[k], v[i], v[k]
            times = 1.0 if i == k else 2.0
            for t in range(n):
                out[t] = times * (alpha[t] * x[t] * y[t] + vx[t] * y[t] + vy[t] * x[t])
            if size > 1 + d:
                _add_product(2.0 * weight, first, slopes[1 + d + e], out)
