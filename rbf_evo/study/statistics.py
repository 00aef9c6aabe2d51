"""Rank tests on a table (blocks, entrants) of scores, of which the lower is the better."""

from typing import NamedTuple

import numpy as np

from ..genome.fitness import WORST, most_isolated_first, non_dominated
from ..kernels.compile import Floats

_MOST_TARGETS = 500


class Test(NamedTuple):
    statistic: float
    pvalue: float


def mean_ranks(scores: Floats) -> Floats:
    """(entrants,), from 1 for the best. Ties share their ranks."""
    from scipy import stats

    return stats.rankdata(scores, axis=1).mean(axis=0)


def friedman(scores: Floats) -> Test:
    """That all entrants do equally well. For two it is the sign test, whose p-value is exact."""
    from scipy import stats

    if (scores == scores[:, :1]).all():
        return Test(0.0, 1.0)
    if scores.shape[1] > 2:
        return Test(*map(float, stats.friedmanchisquare(*scores.T)))
    wins, losses = (int(np.sum(a < b)) for a, b in (scores.T, scores.T[::-1]))
    return Test((wins - losses) ** 2 / (wins + losses), float(stats.binomtest(wins, wins + losses).pvalue))


def p_value(first: Floats, second: Floats, paired: bool) -> float:
    """Two-sided: of Wilcoxon's signed-rank test if `paired`, else of the Mann-Whitney test."""
    from scipy import stats

    if (first == second).all():
        return 1.0
    return float((stats.wilcoxon if paired else stats.mannwhitneyu)(first, second).pvalue)


def relative(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Each pair over its size, so that no problem counts for more because of its units."""
    size = np.abs(first) + np.abs(second)
    return first / np.where(size > 0, size, 1), second / np.where(size > 0, size, 1)


def holm(p_values: Floats) -> Floats:
    """P-values that keep the chance of any false finding among them at their level."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def a12(first: Floats, second: Floats) -> float:
    """Vargha and Delaney's effect size: the chance that a run of the first beats one of the second."""
    from scipy import stats

    return float(stats.mannwhitneyu(second, first, method="asymptotic").statistic / first.size / second.size)


def rank_biserial(first: Floats, second: Floats) -> float:
    """The signed-rank test's effect size, from 1 if the first wins every pair to -1 if it loses all."""
    from scipy import stats

    gains = (second - first)[first != second]
    return float(np.average(np.sign(gains), weights=stats.rankdata(np.abs(gains)))) if len(gains) else 0.0


def front_distances(fronts: list[Floats]) -> Floats:
    """IGD+ (fronts,) of each front (networks, objectives): the mean amount by which it falls short of the
    points of the joint front. Each objective counts in units of its range there."""
    points = np.concatenate(fronts)
    targets = points[non_dominated(points)]
    targets = targets[most_isolated_first(targets)[:_MOST_TARGETS]]
    sound = points[(points < WORST).all(axis=1)]
    # Where the joint front has no range, as when one network beats all others, that of all networks.
    spans = [np.ptp(targets, axis=0), np.ptp(sound if len(sound) else points, axis=0)]
    scale = np.select([span > 0 for span in spans], spans, 1.0)

    def shortfall(front: Floats, target: Floats) -> float:
        return min(WORST, np.hypot.reduce(np.maximum(front - target, 0) / scale, axis=1).min())

    return np.array([np.mean([shortfall(front, target) for target in targets]) for front in fronts])
