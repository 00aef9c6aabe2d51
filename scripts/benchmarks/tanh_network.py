"""The peer on equations: a tanh network of two hidden layers under Levenberg-Marquardt, with geodesic
acceleration. A jet is a value, its slopes and its second derivatives, along the first axis."""

import inspect
import time
from itertools import combinations_with_replacement, pairwise

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.stats import qmc

POINTS = {0: 1, 1: 100, 2: 400}  # On a face, by its dimensions.
INSIDE = 2000


class TanhNetwork:
    def __init__(self, box, widths, seed):
        self.low, self.high = np.array(box, float).T
        self.d, rng = len(box), np.random.default_rng(seed)
        self.pairs = np.array(list(combinations_with_replacement(range(self.d), 2))).T
        self.shapes = [(a + 1, b) for a, b in pairwise([self.d, *widths, 1])]
        self.vector = np.concatenate([rng.normal(0, a**-0.5, a * b) for a, b in self.shapes])

    def layers(self, vector):
        parts = np.split(vector, np.cumsum([a * b for a, b in self.shapes])[:-1])
        return [it.reshape(shape) for it, shape in zip(parts, self.shapes, strict=True)]

    def forward(self, vector, X, order):
        """The output's jet (c, n), and what `jacobian` needs."""
        d, (i, k), tape = self.d, self.pairs, []
        jet = np.zeros(([1, 1 + d, 1 + d + len(i)][order], len(X), d))
        jet[0] = (2 * X - self.low - self.high) / (self.high - self.low)
        jet[1 : 1 + d] = np.diag(2 / (self.high - self.low))[: len(jet) - 1, None]
        for layer in self.layers(vector):
            sums = jet @ layer[:-1]
            sums[0] += layer[-1]
            value = np.tanh(sums[0])
            tape.append((jet, sums, value))
            jet = (1 - value**2) * sums
            jet[0] = value
            if order == 2:
                jet[1 + d :] -= 2 * value * jet[1 + i] * sums[1 + k]
        return sums[..., 0], tape

    def jacobian(self, vector, tape, slopes):
        """(n, size), for a residual with these slopes (c, n) by the output's jet."""
        d, by_sums, parts, layers = self.d, slopes[..., None], [], self.layers(vector)
        for place in reversed(range(len(layers))):
            by_weights = tape[place][0].transpose(1, 2, 0) @ by_sums.transpose(1, 0, 2)
            parts += [by_sums[0], by_weights.reshape(len(by_weights), -1)]
            if place:
                by_jet, (_, sums, value) = by_sums @ layers[place][:-1].T, tape[place - 1]
                first = 1 - value**2
                second, by_sums = -2 * value * first, first * by_jet
                by_sums[0] += second * np.einsum("cnw,cnw->nw", by_jet[1:], sums[1:])
                for own, i, k in zip(by_jet[1 + d :], *(1 + self.pairs), strict=False):
                    by_sums[0] += first * (6 * value**2 - 2) * own * sums[i] * sums[k]
                    by_sums[i] += second * own * sums[k]
                    by_sums[k] += second * own * sums[i]
        return np.hstack(parts[::-1])

    def predict(self, X):
        return self.forward(self.vector, X, 0)[0][0]

    def residual(self, function, X, jet):
        given = {"x": X, "u": jet[0], "du": jet[1 : 1 + self.d].T}
        if len(jet) > 1 + self.d:
            (i, k), given["d2u"] = self.pairs, np.empty((len(X), self.d, self.d))
            given["d2u"][:, i, k] = given["d2u"][:, k, i] = jet[1 + self.d :].T
        return function(**{it: given[it] for it in function.names}) / len(X) ** 0.5

    def solve(self, equations, seconds):
        """Minimise the sum of the mean squares of pairs (box, residual)."""
        end, terms = time.process_time() + seconds, []
        for where, function in equations:
            low, high = np.array(where, float).T
            count = INSIDE if (low < high).all() else POINTS[np.count_nonzero(low < high)]
            function.names = list(inspect.signature(function).parameters)
            order = 2 if "d2u" in function.names else int("du" in function.names)
            terms.append((function, low + (high - low) * qmc.Halton(self.d, seed=0).random(count), order))

        def residuals(vector):
            return np.concatenate([self.residual(f, X, self.forward(vector, X, k)[0]) for f, X, k in terms])

        now, damping = residuals(self.vector), 1.0
        while time.process_time() < end:
            parts = []
            for f, X, order in terms:
                jet, tape = self.forward(self.vector, X, order)
                nudges = 1e-4 * np.eye(len(jet))[:, :, None]
                slopes = [self.residual(f, X, jet + it) - self.residual(f, X, jet - it) for it in nudges]
                parts.append(self.jacobian(self.vector, tape, np.array(slopes) / 2e-4))
            jacobian = np.vstack(parts)
            matrix = jacobian.T @ jacobian
            for _ in range(30):
                damping = max(damping, 1e-16 * matrix.diagonal().max())
                try:
                    root = cho_factor(matrix + damping * np.eye(len(matrix)), check_finite=False)
                except np.linalg.LinAlgError:
                    damping *= 4
                    continue
                step = -cho_solve(root, now @ jacobian)
                bend = ((residuals(self.vector + 0.1 * step) - now) / 0.1 - jacobian @ step) / 0.1
                turn = -cho_solve(root, bend @ jacobian)
                step += turn * (turn @ turn < 0.5 * step @ step)
                if (trial := residuals(self.vector + step)) @ trial < now @ now:
                    self.vector, now, damping = self.vector + step, trial, damping / 3
                    break
                damping *= 2
        return self
