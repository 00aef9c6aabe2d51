"""Individuals whose arrays follow from a kernel: the means of Gaussian processes on a problem's rows.

Any operator may be handed one. If it edits the gene `kernel`, the arrays follow. If it edits anything else,
the edit stands, and the individual is a free network from then on.
"""

import zlib
from dataclasses import dataclass

import numpy as np

from ..data.dataset import Rows
from ..genome.individual import Individual
from ..kernels.compile import Floats
from ..kriging import networks
from ..kriging.design import TREND_UNITS, Design
from ..kriging.evidence import is_exact, loosened
from ..kriging.forms import REFIT, best_kernels, refitted
from ..kriging.kernel import Kernel
from ..kriging.process import Process

#: The first generation has this many kriging networks. On noisy rows, a few forms stack well.
FOUNDERS = 3


def kernel_of(individual: Individual) -> Kernel | None:
    """The individual's kernel, unless it has none or has been edited since its arrays were made."""
    return (
        individual.kernel if individual.seal and individual.seal[0] == _digest_of_arrays(individual) else None
    )


def is_stale(individual: Individual) -> bool:
    """Whether the kernel has been edited since then."""
    return individual.seal is None or individual.seal[1] != _digest_of_kernel(individual.kernel)


@dataclass(frozen=True, eq=False)
class Kriging:
    """Makes such individuals of the training rows, which are the `design`.

    Kernels are sought on the `guide`. With leave-one-out validation that is all rows, as a fifth fewer can
    hide a function's form; each fold then refits the kernel's numbers without the rows that judge it.
    If the guide is free of noise and needs at most `most_units`, a network has a unit on every row.
    Otherwise it has `sparse_units`, and holds no row.
    """

    design: Design
    guide: Design
    fewest_units: int
    sparse_units: int
    most_units: int
    regularization: float

    @property
    def portion(self) -> float:
        """The folds share the work on a common guide. This one's is that of the rows it holds out."""
        return 1 - len(self.design.rows) / len(self.guide.rows) or 1.0

    def best_kernels(self) -> tuple[list[Kernel], float]:
        """See `forms.best_kernels`."""
        return self.guide.remembered(("forms",), lambda: best_kernels(self.guide))

    def process(self, kernel: Kernel) -> Process:
        def fitted() -> Process:
            own = self.design.allowed(kernel)
            if len(self.design.rows) < len(self.guide.rows):
                own = refitted(self.design, own, REFIT)[0]
            noise = own.noise + np.log(max(self.regularization, 1e-30))  # It is a kernel's shrinkage.
            return loosened(Process(self.design, own._replace(noise=noise)))

        return self.design.remembered(("process", kernel.key), fitted)

    def gain_from(self, kernel: Kernel, held: Rows) -> Floats:
        """See `Process.gain_from`. A problem has one set of `held` rows."""
        return self.design.remembered(("gain", kernel.key), lambda: self.process(kernel).gain_from(held))

    def nested_outputs(self, held: Rows) -> Floats:
        """The answers (v, m) for the held rows, each from all other rows, by the best kernels of the training
        rows alone."""
        kernels = best_kernels(self.design)[0][:FOUNDERS]
        return np.mean(
            [self.process(it).answers(held.X) + self.gain_from(it, held) for it in kernels], axis=0
        )

    def holds_rows(self, kernel: Kernel) -> bool:
        guide = self.guide
        size = len(guide.rows) + kernel.curved * TREND_UNITS * guide.varied.sum() + len(kernel.bumps)
        return bool(
            self.fewest_units <= len(self.design.rows)
            and size <= self.most_units
            and guide.remembered(("exact", kernel.key), lambda: is_exact(Process(guide, kernel)))
        )

    def apply(self, individual: Individual, kernel: Kernel) -> None:
        """Give the individual this kernel, and the network that follows from it."""
        kernel = self.guide.allowed(kernel)
        process, on_rows = self.process(kernel), self.holds_rows(kernel)
        network = self.design.remembered(
            ("network", kernel.key),
            lambda: networks.on_rows(process) if on_rows else networks.sparse(process, self.sparse_units),
        )
        individual.unit_genes = individual.genes_nearest(network.centers)
        for name, values in network.arrays().items():
            setattr(individual, name, values.copy())
        individual.norm = "diagonal" if network.compact_norms.ndim == 2 else "full"
        individual.activation, individual.scaling = network.activation, network.scaling
        individual.target, individual.loss = network.target, "logarithmic" if network.target.is_bent else None
        individual.kernel = kernel.with_vector(kernel.vector())  # A copy, which may be edited in place.
        individual.seal = _digest_of_arrays(individual), _digest_of_kernel(kernel)
        individual.work += 5 * self.design.work


def _digest_of_arrays(it: Individual) -> int:
    arrays = [*(it.arrays() | {"norms": it.compact_norms}).values(), it.target.bend, it.shrinkage, it.ranks]
    digest = zlib.crc32(repr((it.activation, it.norm, it.loss)).encode())
    for values in (*arrays, it.scaling.table, it.scaling.warps.table):
        digest = zlib.crc32(np.asarray(values, float).tobytes(), digest)
    return digest


def _digest_of_kernel(kernel: Kernel) -> int:
    return zlib.crc32(repr(kernel.key).encode())
