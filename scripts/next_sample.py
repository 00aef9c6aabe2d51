"""Minimise Branin's function in few runs, by sampling where a network expects the most improvement."""

import argparse

import numpy as np
from scipy.stats import norm, qmc

import rbf_evo

LOW, HIGH = np.array([-5.0, 0.0]), np.array([10.0, 15.0])
OPTIMUM = 5 / (4 * np.pi)


def branin(X: np.ndarray) -> np.ndarray:
    a, b = X.T
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def next_sample(network: rbf_evo.RBFNetwork, lowest: float, rng: np.random.Generator) -> np.ndarray:
    """The place (d,) with the most expected improvement on `lowest`: over the box, then ever more closely."""
    places = rng.uniform(LOW, HIGH, (4000, len(LOW)))
    for reach in (0.03, 0.01, 0.003, 0.001):
        mean, sd = network.predict(places, return_std=True)
        score = (lowest - mean) / sd
        best = places[np.argsort(-sd * (score * norm.cdf(score) + norm.pdf(score)))[:10]]
        nearby = best.repeat(40, axis=0) + reach * (HIGH - LOW) * rng.normal(size=(400, len(LOW)))
        places = np.vstack([best, nearby.clip(LOW, HIGH)])
    return best[0]


def minimise(seed: int, first: int = 10, more: int = 20) -> np.ndarray:
    """The function's values (first + more,) in the order of the runs."""
    rng = np.random.default_rng(seed)
    X = qmc.scale(qmc.LatinHypercube(len(LOW), seed=seed).random(first), LOW, HIGH)
    y = branin(X)
    for _ in range(more):
        network = rbf_evo.evolve(X, y, seed=seed).best
        X = np.vstack([X, next_sample(network, y.min(), rng)])
        y = np.append(y, branin(X[-1:]))
    return y


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="how many times to start afresh")
    parser.add_argument("--runs", type=int, default=20, help="runs after the first 10")
    arguments = parser.parse_args()
    gaps = []
    for seed in range(arguments.seeds):
        lowest = minimise(seed, more=arguments.runs).min()
        gaps.append(lowest - OPTIMUM)
        print(f"seed {seed}: {lowest:.4f}", flush=True)
    print(f"{sum(gap <= 0.01 for gap in gaps)} of {len(gaps)} came within 0.01 of the optimum, {OPTIMUM:.4f}")


if __name__ == "__main__":
    main()
