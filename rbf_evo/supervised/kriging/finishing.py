"""From the best kernels to the networks that the user gets, each with its band."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.linalg import lapack
from scipy.special import ndtr, stdtrit

from ... import tuning
from ...kernels.compile import Floats
from ...model.network import RBFNetwork
from ...model.uncertainty import SCORES, Domain, Noise, Uncertainty
from ..finishing.calibration import ranges
from . import networks
from .design import View
from .problem import KrigingProblem
from .process import Process
from .verdict import Verdict, judge

_SMALLER_SIZES = (1, 4, 16)
_DRAWS = 8


class Committee:
    """Processes that answer together by their `votes`, the best first."""

    def __init__(self, processes: Sequence[Process], votes: Sequence[float]) -> None:
        self.processes, self.votes, self.lead = processes, np.array(votes) / sum(votes), processes[0]
        self.verdicts = [judge(process) for process in processes]
        self.left_out = np.tensordot(self.votes, [verdict.left_out for verdict in self.verdicts], 1)

    @cached_property
    def expected(self) -> Floats:
        """The squared errors (m,) in `rows.Y` to expect: the band's, or halfway to larger left-out ones.

        Those alone overstate it on smooth functions, where leaving out an outer row means extrapolating.
        """
        design, verdict = self.lead.design, self.verdicts[0]
        squares = np.square(self.left_out - design.rows.Y)
        held, usual = (np.average(it, 0, design.rows.weights) for it in (squares, _tamed(squares)))
        noise = np.exp(self.lead.kernel.noise) * self.lead.levels * design.span[1] ** 2
        band = (verdict.risk + noise) * _widening(verdict) ** 2
        expected = np.minimum(np.sqrt(band * np.maximum(usual, band)), tuning.MOST_OVER_LEFT_OUT**2 * held)
        return expected * _luck(self.lead) ** 2

    @property
    def is_mostly_noise(self) -> bool:
        """Whether noise makes up most of a left-out row's variance, and there are rows enough to study it."""
        shares = self.lead.noises * np.square(self.lead.whitener).sum(axis=0)
        return len(shares) >= tuning.ROWS_TO_STUDY_NOISE and bool(np.median(shares) > 0.75)

    @cached_property
    def checked(self) -> Floats:
        """The answers at the design's checks."""
        return self.answers(self.lead.design.checks)

    def relevance(self, view: View) -> Floats:
        """How much other rows (q,) are like the design's: less where the lead is in more doubt than there."""
        usual = np.mean(1 / np.square(self.lead.whitener).sum(axis=0))
        return 1 / (1 + self.lead.doubts(view) / usual)

    def answers(self, X: Floats) -> Floats:
        """For raw rows (q, d), in the space of `rows.Y`, (q, m)."""
        each = [it.unbent(it.means(it.design.view_of(it.kernel, X))) for it in self.processes]
        return np.tensordot(self.votes, each, 1)


def votes_for(losses: Sequence[float], rows: int) -> Floats:
    """For kernels ranked best first. The loss is about a likelihood for each row. Slight votes are 0."""
    votes = (losses[0] / np.array(losses)) ** (rows / tuning.VOTE_SCALE)
    return votes * (votes > 0.15) * (np.arange(len(votes)) < tuning.SEATS)


def loosened(process: Process) -> Process:
    """With as much more noise as makes the weights smaller at no cost worth the name."""

    def error(it: Process) -> float:
        return float(np.mean(np.square(it.weights / np.square(it.whitener).sum(axis=0)[:, None])) ** 0.5)

    allowed = max(1.02 * error(process), tuning.PRECISE / process.design.span[1].max())
    while np.abs(process.weights).sum(axis=0).max() > tuning.MOST_WEIGHT:
        noise = np.logaddexp(process.kernel.noise, np.log(process.jitter)) + 1.5
        if error(looser := Process(process.design, process.kernel._replace(noise=noise))) > allowed:
            break
        process = looser
    return process


def front(problem: KrigingProblem, committee: Committee, on_rows: bool, rng: Generator) -> list[RBFNetwork]:
    """Smallest first. The last has a unit on every row if `on_rows`; all others follow it with free units."""
    lead, design, (fewest, most) = committee.lead, problem.design, problem.free_sizes
    n, target = len(design.rows), design.target_for(lead.kernel)
    chosen = [_on_rows(lead, committee.verdicts[0])] if on_rows else []
    if on_rows:
        most = min(most, _SMALLER_SIZES[-1], chosen[0].n_units // 2)
        if most < fewest or design.is_field:  # A few units are of no use to a field.
            return chosen
    X = np.concatenate([design.rows.X, design.checks if on_rows else design.new_rows(250 + n, rng)])
    values = design.target.values(committee.answers(X))
    # A member with another link may answer where the lead's cannot.
    view, outputs = design.view_of(lead.kernel, X), target.encode(values)
    own = lead.means(view)
    outputs = outputs.clip(own - 1, own + 1)
    emphasis = np.exp((lead.bends * outputs).clip(-5, 5)) @ design.shares + 0.1  # Raw misses count.
    emphasis *= np.sqrt(committee.relevance(view))
    emphasis[:n] *= 1.5
    squares = np.mean(np.square(committee.left_out - design.rows.Y), axis=0) / design.span[1] ** 2
    lesson = networks.Lesson(X, outputs, emphasis / np.sqrt(np.mean(emphasis**2)), float(squares.mean()))

    # The units must also be able to tell where the process is in doubt.
    covariance = lead.doubts(view, joint=True)
    factor, order, rank, _ = lapack.dpstrf(
        covariance, 1e-3 * np.abs(covariance.diagonal()).mean(), lower=True
    )
    root = np.tril(factor[:, :rank])[np.argsort(order)]
    squares += tuning.EASY_OUTPUT * squares.mean() + 1e-30
    draws = root @ rng.normal(size=(rank, _DRAWS)) * np.sqrt(4 * np.mean(lead.levels / squares) / _DRAWS)
    aims = np.column_stack([outputs / np.sqrt(tuning.STUDENT_GAP * len(squares) * squares), draws])
    places = design.view_of(lead.kernel, design.new_rows(max(fewest, 40 if on_rows else 200), rng)).Z
    students = networks.Students(networks.frame(lead, places), lesson, (fewest, most), aims)
    largest = len(students.order)
    sizes = [size for size in _SMALLER_SIZES if fewest <= size <= largest // 2] + [largest]
    return [_student(students, size, lead, committee.verdicts[0], root) for size in sizes] + chosen


def _on_rows(process: Process, verdict: Verdict) -> RBFNetwork:
    """The variance is 1 + ‖features‖² − ‖inverse · covariances‖² + the bias's: squares of the basis."""
    network, features, n = networks.on_rows(process), networks.feature_map(process), len(process.weights)
    covariances = features @ process.features.T
    covariances[:n] = np.eye(n)
    known = process.inverse @ covariances.T
    bias = (np.eye(len(features))[-1] - process.ones @ known) / np.linalg.norm(process.ones)
    signs = np.repeat([-1.0, 1.0], [n, features.shape[1] + 1])
    return _with_band(network, process, verdict, np.vstack([known, features.T, bias]), signs, 1.0)


def _student(
    students: networks.Students, size: int, process: Process, verdict: Verdict, root: Floats
) -> RBFNetwork:
    """`root` (q, r) is a factor of the process's covariance at the lesson's rows."""
    network, n = students.network(size), len(process.weights)
    basis, outputs = network.basis(students.lesson.X)
    fitted = students.solve(size, root)
    # What the units cannot follow, of the doubt and of the mean itself, is the same everywhere.
    missed = np.square(root - basis @ fitted).sum(axis=1)
    missed += np.square(outputs - students.lesson.outputs) / process.levels @ process.design.shares
    factors = np.asarray(np.linalg.qr(fitted.T, mode="r")) if root.size else np.zeros((1, len(fitted)))
    rest = float(np.average(missed[n:], weights=students.lesson.emphasis[n:] ** 2))
    return _with_band(network, process, verdict, factors, np.ones(len(factors)), rest)


def _with_band(
    network: RBFNetwork, process: Process, verdict: Verdict, factors: Floats, signs: Floats, prior: float
) -> RBFNetwork:
    """The process's own variance is too small where its numbers were lucky. Left-out rows say how much."""
    design, d = process.design, network.n_inputs
    noise = float(np.median(process.noises)) + process.jitter
    domain = Domain(*ranges(design.rows.X), factors / noise**0.5, signs, prior / noise, 0.0)
    doubts = domain.doubt(network.basis(design.checks)[0])
    domain = replace(domain, most_doubt=float(tuning.OUTSIDE * doubts.max() + 1))
    freedom = tuning.BAND_FREEDOM
    quantiles = stdtrit(freedom, ndtr(SCORES)) * (1 - 2 / freedom) ** 0.5
    deviations = tuning.BAND_WIDENING * _widening(verdict) * _luck(process) * np.sqrt(process.levels * noise)
    band = Noise.constant(deviations, network.n_units, d, quantiles)
    # Past the rows the doubt levels off, and the errors do not.
    band.drift[:] = (
        np.sqrt(verdict.risk)
        / design.span[1]
        * 4
        / np.where(design.varied, domain.high - domain.low, np.inf)[:, None]
    )
    network.uncertainty = Uncertainty(domain, band)
    return network


def _widening(verdict: Verdict) -> Floats:
    """The size (m,) of the left-out errors in standard deviations."""
    return np.sqrt(_tamed(verdict.surprises**2).mean(axis=0)).clip(0.5)


def _tamed(squares: Floats) -> Floats:
    """Squared errors (n, m), less the excess of the few wild ones."""
    return np.minimum(squares, np.quantile(squares, 0.95, axis=0, method="lower"))


def _luck(process: Process) -> float:
    return 1 + tuning.RIDGE_LUCK * len(process.kernel.ridges)
