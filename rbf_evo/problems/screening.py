"""Which inputs have anything to say about the target, by quick tests on each one alone."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..kernels.compile import Floats

_DEGREE = 3
#: This many inputs at most are picked one by one.
_MOST_SCREENED = 24


class Screen:
    """Tests on scaled inputs Z (n, d) with targets Y (n, m). An input's effects are the cubics in its
    rank."""

    def __init__(self, Z: Floats, Y: Floats) -> None:
        from scipy.stats import rankdata

        self.Y, ranks = Y - Y.mean(axis=0), rankdata(Z.T, axis=1) / len(Z) - 0.5
        basis: list[Floats] = []
        for power in range(1, _DEGREE + 1):
            effect = ranks**power
            effect -= effect.mean(axis=1, keepdims=True)
            for earlier in basis:
                effect -= (effect * earlier).sum(axis=1, keepdims=True) * earlier
            size = np.linalg.norm(effect, axis=1, keepdims=True)
            basis.append(effect / np.where(size > 1e-8, size, np.inf))  # A flag has one effect.
        self.effects = np.stack(basis, axis=1)

    def evidence(self, residuals: Floats) -> Floats:
        """How strongly each input (d,) explains residuals (n, m). Chance gives all of them about 1 or less.

        An input may add to the fit, scale it, or scale the misses, as one does that acts only with another.
        """
        (d, _, n), m = self.effects.shape, residuals.shape[1]
        fitted = self.Y - residuals
        scaled = (residuals * (fitted - fitted.mean(axis=0))).sum(axis=1)
        probes = np.column_stack([residuals, scaled, np.linalg.norm(residuals, axis=1)])
        # A probe that varies by rounding alone, as the misses of two balanced classes do, says nothing.
        spreads = probes.std(axis=0)
        spreads[spreads <= 1e-12 * np.abs(probes).max(axis=0)] = np.inf
        probes = (probes - probes.mean(axis=0)) / spreads
        squares = np.square(self.effects.reshape(-1, n) @ probes).reshape(d, _DEGREE, -1).sum(axis=1)

        def largest_by_chance(freedom: int) -> float:
            """About the largest of d chi-squared variables, with a margin."""
            rarity = np.log(d) + 1
            return float(freedom + 2 * np.sqrt(freedom * rarity) + 1.2 * rarity)

        added = squares[:, :m].sum(axis=1) / largest_by_chance(_DEGREE * m)
        return np.maximum(added, 0.8 * squares[:, m:].max(axis=1) / largest_by_chance(_DEGREE))

    @cached_property
    def ranking(self) -> tuple[NDArray[np.intp], int]:
        """All inputs (d,), the most telling first, and how many of them pass the test.

        Those are picked one by one, each against what the earlier ones leave unexplained.
        """
        residuals, (d, _, n) = self.Y, self.effects.shape
        picked: list[int] = []
        span = np.empty((n, 0))
        while True:
            evidence = self.evidence(residuals)
            evidence[picked] = -1
            if evidence.max() < 1 or len(picked) >= min(_MOST_SCREENED, n // (2 * _DEGREE)):
                break
            picked.append(int(evidence.argmax()))
            effects = self.effects[picked[-1]].T
            axes, sizes, _ = np.linalg.svd(effects - span @ (span.T @ effects), full_matrices=False)
            span = np.column_stack([span, axes[:, sizes > 1e-6]])
            residuals = self.Y - span @ (span.T @ self.Y)
        rest = np.argsort(-evidence, kind="stable")[: d - len(picked)]
        return np.concatenate([np.array(picked, np.intp), rest]), int((evidence >= 1).sum()) + len(picked)
