import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import NORMS, PHI, activations, slopes_by_differences
from scipy.special import log_softmax

from rbf_evo.kernels import losses, objective, subset
from rbf_evo.kernels.activations import CODES
from rbf_evo.kernels.memory import Tiles, tile

PARAMETER, SELECTION = 0.4, 0.003
KINDS = losses.Loss, losses.Robust, losses.Logistic, losses.Softmax, losses.Logarithmic
SQUARED, ROBUST, LOGISTIC, SOFTMAX, LINKED = (kind().code for kind in KINDS)


class Case:
    """A random objective, and the same thing in plain NumPy."""

    def __init__(self, n=40, d=3, h=4, m=1, norm="full", activation="gaussian", loss=SQUARED):
        rng = np.random.default_rng(n)
        self.d, self.h, self.m, self.activation, self.loss = d, h, m, activation, loss
        self.p = d + {"euclidean": 1, "diagonal": d, "full": d * (d + 1) // 2}[norm]
        self.X, self.w = rng.normal(size=(n, d)), rng.dirichlet(np.ones(n))
        self.Y = rng.normal(size=(n, m))
        if loss in (LOGISTIC, SOFTMAX):
            self.Y = rng.dirichlet(np.full(max(m, 2), 0.3), n)[:, :m]
        self.ridge, self.prior = rng.uniform(0, 0.01, h + d + 1), rng.uniform(0, 0.01, (2, self.p))
        self.point = 0.5 * rng.normal(size=h * self.p + m * (h + d + 1))
        tail = np.c_[self.X, np.ones(n)]
        known = tail.T * self.w @ tail if loss == SQUARED and n % 2 else np.empty((0, 0))
        rows = Tiles(
            tile(self.X), tile(tail), tile(self.Y), tile(self.w[:, None])[:, 0].copy(), known, np.zeros(1)
        )
        self.o = objective.make_objective(
            rows, CODES[activation], loss, PARAMETER, self.ridge, self.prior, SELECTION
        )

    def factors(self, units):
        d, shapes = self.d, units[:, self.d :]
        matrices = shapes[:, :d, None] * np.eye(d)
        if self.p > 2 * d:
            i, k = np.triu_indices(d, 1)
            matrices[:, i, k] = matrices[:, k, i] = shapes[:, d:]
        return matrices

    def basis(self, point):
        units = point[: self.h * self.p].reshape(self.h, -1)
        phi = activations(self.X, units[:, : self.d], 1, self.factors(units), self.activation)
        return np.column_stack([phi, self.X, np.ones(len(phi))])

    def value(self, point):
        units, weights = (
            point[: self.h * self.p].reshape(self.h, -1),
            point[self.h * self.p :].reshape(self.m, -1),
        )
        f = self.basis(point) @ weights.T
        squares = ((f - self.Y) ** 2).sum(axis=1)
        smooth = self.Y + PARAMETER * (1 / max(2, self.m) - self.Y)
        by_row = {
            SQUARED: squares / 2,
            ROBUST: PARAMETER**2 / 2 * np.log(1 + squares / PARAMETER**2),
            LOGISTIC: (np.logaddexp(0, f) - smooth * f).sum(axis=1),
            SOFTMAX: -(smooth * log_softmax(f, axis=1)).sum(axis=1),
        }[self.loss]
        penalty = (self.ridge * weights**2).sum() + (self.prior[0] * units**2).sum()
        penalty += (self.prior[1] * (units - units.mean(axis=0)) ** 2).sum()
        columns = np.sqrt((self.factors(units) ** 2).sum(axis=1).mean(axis=0) + 1e-4)
        return self.w @ by_row + penalty / 2 + SELECTION * self.h * columns.sum() * (self.p >= 2 * self.d)

    def evaluate(self, point, solve=False):
        gradient = np.empty_like(point)
        return objective.evaluate(self.o, point, gradient, solve), gradient


@pytest.mark.parametrize("activation", PHI)
@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize(
    ("loss", "m"),
    [(SQUARED, 1), (SQUARED, 2), (ROBUST, 2), (LOGISTIC, 1), (SOFTMAX, 3)],
)
def test_value_and_every_derivative(activation, norm, loss, m):
    case = Case(m=m, norm=norm, activation=activation, loss=loss)
    value, gradient = case.evaluate(case.point)
    assert value == pytest.approx(case.value(case.point), rel=1e-12)
    np.testing.assert_allclose(gradient, slopes_by_differences(case.value, case.point), atol=1e-7)


@given(st.integers(1, 700), st.integers(1, 6), st.integers(1, 9), st.integers(1, 5), st.sampled_from(NORMS))
def test_solved_weights_are_ridge_regression(n, d, h, m, norm):
    case = Case(n, d, h, m, norm)
    value, gradient = case.evaluate(case.point, solve=True)
    B = case.basis(case.point)
    expected = np.linalg.solve(B.T * case.w @ B + np.diag(case.ridge), B.T * case.w @ case.Y)
    np.testing.assert_allclose(case.point[h * case.p :], expected.T.ravel(), atol=1e-6)
    assert value == pytest.approx(case.value(case.point), rel=1e-10)
    np.testing.assert_allclose(gradient, case.evaluate(case.point)[1], atol=1e-9)


def test_recomputing_tiles_changes_no_bit(monkeypatch):
    roomy = Case(n=1500)
    monkeypatch.setattr(objective, "_KEPT_BYTES", 70_000)
    tight = Case(n=1500)
    assert 1 < len(tight.o.slopes) < len(roomy.o.slopes)
    assert (tight.evaluate(tight.point, True)[1] == roomy.evaluate(roomy.point, True)[1]).all()


def test_narrow_units_at_the_edge_of_standardised_data_stay_accurate():
    case = Case(norm="diagonal")
    units = case.point[: case.h * case.p].reshape(case.h, -1)
    units[:, :3], units[:, 3:] = case.X[np.argsort(-np.abs(case.X).max(axis=1))[:4]] + 3e-4, 1000
    case.evaluate(case.point)
    np.testing.assert_allclose(case.o.basis[0, :4, :40].T, case.basis(case.point)[:, :4], atol=1e-7)


@pytest.mark.parametrize(("loss", "m"), [(ROBUST, 1), (LOGISTIC, 1), (SOFTMAX, 3)])
def test_newton_rounds_find_the_best_weights_from_a_wild_start(loss, m):
    from scipy.optimize import minimize

    case = Case(m=m, loss=loss)
    units, weights = np.split(case.point, [case.h * case.p])
    best = minimize(lambda w: case.value(np.r_[units, w]), 0 * weights).fun
    weights *= 100
    assert objective.settle(case.o, case.point, *np.zeros((2, len(case.point))), 12) == pytest.approx(
        best, rel=5e-3
    )


@given(st.integers(0, 100), st.integers(3, 9))
def test_subset_choice_matches_brute_force(seed, k):
    rng = np.random.default_rng(seed)
    B, Y = rng.normal(size=(30, k)) @ rng.normal(size=(k, k)), rng.normal(size=(30, 2))

    def misfit(mask):
        return np.linalg.lstsq(B[:, mask], Y)[1].sum()

    free, others = np.arange(k) > 0, np.eye(k, dtype=bool)[1:]
    dropped = subset.choose(B.T @ B, Y.T @ B, np.ones(k, bool), free, k - 1)
    added = subset.choose(B.T @ B, Y.T @ B, ~free, free, 2)
    assert misfit(dropped) == pytest.approx(min(misfit(~one) for one in others))
    assert misfit(added) == pytest.approx(min(misfit(one | ~free) for one in others))
