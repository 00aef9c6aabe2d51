"""Loss and gradient beside jitted JAX and broadcast NumPy, in float64 on one core."""

from copy import deepcopy

import numpy as np
from tables import markdown, seconds, timed

from rbf_evo import Config, refine
from rbf_evo.kernels.objective import evaluate
from rbf_evo.operators.initializer import random_rows
from rbf_evo.problems.packed import Packed
from rbf_evo.searches.setup import prepare

SHAPES = [(200, 2, 20), (1000, 8, 24), (10_000, 16, 64), (100_000, 8, 32), (100_000, 32, 64)]


def network_on_noise(n, d, h, norm):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    config = Config(units=h, norm=norm, validation=0, regularization=0, bias=False, linear=False)
    problem = prepare(X, np.sin(3 * X[:, 0]) + rng.normal(size=n), config, 0).whole
    individual = random_rows(rng=rng, problem=problem)
    individual.weights = rng.normal(size=(h, 1))
    return problem, individual


def broadcast_numpy(centers, factors, weights, X, Y):
    offsets = X - centers[:, None]
    stretched = offsets @ factors.mT if factors.ndim == 3 else offsets * factors[:, None]
    phi = np.exp(-np.einsum("jnk,jnk->jn", stretched, stretched))
    residuals = (phi.T @ weights - Y) / len(X)
    pulls = (-2 * (weights @ residuals.T) * phi)[:, :, None] * stretched
    if factors.ndim == 3:
        by_factors, by_centers = pulls.mT @ offsets, -(pulls.sum(axis=1)[:, None] @ factors)[:, 0]
    else:
        by_factors, by_centers = (pulls * offsets).sum(axis=1), -pulls.sum(axis=1) * factors
    return len(X) * np.square(residuals).sum() / 2, (by_centers, by_factors, phi @ residuals)


def jitted_jax():
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def loss(centers, factors, weights, X, Y):
        offsets = X[:, None] - centers
        stretched = jnp.einsum("jik,njk->nji", factors, offsets) if factors.ndim == 3 else offsets * factors
        return jnp.mean(jnp.square(jnp.exp(-jnp.square(stretched).sum(axis=2)) @ weights - Y)) / 2

    function = jax.jit(jax.value_and_grad(loss, argnums=(0, 1, 2)))
    return lambda *arrays: jax.block_until_ready(function(*arrays)), jnp.asarray


def one_shape(n, d, h, norm, peak):
    problem, individual = network_on_noise(n, d, h, norm)
    fit = Packed(problem, individual)
    objective, parameters = fit.objective, fit.parameters
    gradient = np.empty_like(parameters)
    arrays = individual.centers, individual.factors(), individual.weights, problem.X, problem.Y
    with_jax, to_jax = jitted_jax()
    on_device = list(map(to_jax, arrays))
    value = evaluate(objective, parameters, gradient, False)
    for their_value, (by_centers, *_) in (with_jax(*on_device), broadcast_numpy(*arrays)):
        np.testing.assert_allclose(their_value, value)
        np.testing.assert_allclose(by_centers, fit.units(gradient)[:, :d], atol=1e-10)
    ours = seconds(lambda: evaluate(objective, parameters, gradient, False))
    jax, numpy = seconds(lambda: with_jax(*on_device)), seconds(lambda: broadcast_numpy(*arrays))
    products = 4 * n * h * len(objective.features)  # The two matrix products alone.
    return f"{n:,} × {d} × {h}", norm, 1e6 * ours, jax / ours, numpy / ours, f"{products / ours / peak:.0%}"


def one_step(n, d, h):
    """A whole L-BFGS step, ours and SciPy's, against the evaluation inside it."""
    from scipy.optimize import minimize

    problem, individual = network_on_noise(n, d, h, "full")
    fit = Packed(problem, individual)
    objective, parameters = fit.objective, fit.parameters
    gradient, size = np.empty_like(parameters), fit.units(parameters).size
    arithmetic = seconds(lambda: evaluate(objective, parameters, gradient, True))

    def for_scipy(units):
        parameters[:size] = units
        return evaluate(objective, parameters, gradient, True), gradient[:size].copy()

    ours = seconds(lambda: refine.lbfgs(deepcopy(individual), problem=problem, depth=200)) / 200
    found, spent = timed(
        lambda: minimize(
            for_scipy, parameters[:size].copy(), jac=True, method="L-BFGS-B", options={"maxfun": 200}
        )
    )
    return f"{n:,} × {d} × {h}", 1e6 * arithmetic, ours / arithmetic, spent / found.nfev / arithmetic


def measure(options):
    square = np.random.default_rng(0).normal(size=(2000, 2000))
    other = square.copy()
    peak = 2 * 2000**3 / seconds(lambda: square @ other, 1)
    rows = [one_shape(*shape, norm, peak) for shape in SHAPES for norm in ("diagonal", "full")]
    header = ["rows × inputs × units", "norm", "µs", "× JAX", "× NumPy", f"share of {peak / 1e9:.0f} Gflop/s"]
    steps = [one_step(*shape) for shape in SHAPES[:2]]
    return {
        "kernels": markdown(header, rows),
        "steps": markdown(
            ["rows × inputs × units", "evaluation, µs", "our step ÷ that", "SciPy's step ÷ that"], steps
        ),
    }
