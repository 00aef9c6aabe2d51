"""The genome: a whole network with a DEAP fitness."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..choices import one_of
from ..kernels.compile import Floats
from ..model.network import RBFNetwork
from ..model.scaling import Scaling
from .fitness import Fitness

NORMS = ("euclidean", "diagonal", "full")
GROUPS = ("centers", "widths", "norms", "weights")
Groups = str | Sequence[str] | None
_WIDEST_LOG = 100.0  # So that no real vector overflows a width.
_SHARED = ("scaling", "target", "columns")  # Immutable, so clones need no copy.


def chosen_groups(groups: Groups) -> list[str]:
    """The named groups in the order of GROUPS; for None, all."""
    names = GROUPS if groups is None else [groups] if isinstance(groups, str) else groups
    return sorted({one_of("group", name, GROUPS) for name in names}, key=GROUPS.index)


class Shrinkage(NamedTuple):
    """How hard local search pulls each kind of parameter, as precisions of a prior. These are genes."""

    weights: float = 1.0  # output weights towards zero
    linear: float = 3.0  # the linear term towards zero
    smoothness: float = 0.4  # units towards wide ones
    sharing: float = 2.0  # each unit's shape towards the mean shape
    selection: float = 0.1  # each input towards being ignored by all units
    labels: float = 0.0  # a classifier's one-hot targets towards equal chances, by this fraction
    curves: float = 3.0  # each input's curve towards the one that `ranks` gives
    codes: float = 30.0  # each code's value towards its mean target


class Individual(RBFNetwork):
    """A network that evolves. It predicts like any other, and its arrays are its genes.

    Further genes steer local search: `norm`, the kind of norm that its units may take, and
    `shrinkage`, which is multiplied by `noise`, the last estimate of the scaled error's variance.
    A classifier's weights are the fitted ones times `sharpness`, which calibrates its probabilities.
    Its curves are pulled towards straight lines at `ranks` 0, and towards their inputs' ranks at 1.
    `loss` names what it is trained on, if that is not what it is judged by.
    `terms` are those of "linear" and "bias" that it may use.

    `unit_genes` holds arrays (h, ...) of your own, whose rows follow their units. Any other attribute
    is inherited as it is. `work` counts the operations spent on it since it was bred. In a run,
    `birth` is its (generation, number), `parent` is the birth of its first parent, and
    `founder` that of the first in that line.
    """

    fitness: Any
    #: A kriging network has a `Kernel`, and digests of itself as that made it; see `problems.kriged`.
    kernel: Any = None
    seal: tuple[int, int] | None = None

    def __init__(self, *arrays: Any, norm: str | None = None, **options: Any) -> None:
        self.unit_genes: dict[str, NDArray[Any]] = {}
        super().__init__(*arrays, **options)
        self.norm = norm or self.norm_kind
        self.shrinkage = Shrinkage()
        self.noise = 1.0
        self.sharpness = 1.0
        self.ranks = 0.0
        self.loss: str | None = None
        self.terms: tuple[str, ...] = ("linear", "bias")
        self.work = 0.0
        self.birth: tuple[int, int] | None = None
        self.founder: tuple[int, int] | None = None
        self.parent: tuple[int, int] | None = None
        if not hasattr(self, "fitness"):  # A subclass from deap.creator has set its own.
            self.fitness = Fitness()

    def __len__(self) -> int:
        return self.n_units

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Individual):
            return NotImplemented
        mine, theirs = ({**it.arrays(), "norms": it.compact_norms}.values() for it in (self, other))
        return self is other or all(np.array_equal(a, b) for a, b in zip(mine, theirs, strict=True))

    def __deepcopy__(self, memo: dict[int, Any]) -> Individual:
        clone = memo[id(self)] = object.__new__(type(self))
        for name, value in vars(self).items():
            if type(value) is np.ndarray:
                value = value.copy()
            elif name not in _SHARED and not isinstance(value, str | float | Shrinkage):
                value = deepcopy(value, memo)
            vars(clone)[name] = value
        return clone

    def check(self) -> None:
        super().check()
        for name, values in self.unit_genes.items():
            if np.shape(values)[:1] != (self.n_units,):
                raise ValueError(
                    f"unit_genes[{name!r}] has the shape {np.shape(values)}, "
                    f"but needs a row for each of the {self.n_units} units"
                )

    @property
    def used_inputs(self) -> NDArray[np.intp]:
        """The places of the inputs that a unit or the linear term sees. Local search revives no other."""
        seen = self.compact_norms.reshape(-1, self.n_inputs).any(axis=0) | self.linear.any(axis=1)
        return np.flatnonzero(seen if seen.any() and self.norm != "euclidean" else np.ones_like(seen))

    def keep_inputs(self, which: ArrayLike) -> None:
        """Make the units and the linear term ignore all but the inputs that `which` picks.

        A Euclidean norm cannot ignore any.
        """
        if self.norm != "euclidean":
            kept = np.zeros(self.n_inputs)
            kept[np.asarray(which)] = 1.0
            self.set_factors(self.factors() * (np.outer(kept, kept) if self.norm == "full" else kept))
            self.linear = self.linear * kept[:, None]

    def set_scaling(self, scaling: Scaling) -> None:
        """Take on other warps. The centres stay over the same raw places."""
        self.centers, self.scaling = _carried(self.centers, self.scaling, scaling), scaling

    def to_vector(self, groups: Groups = None) -> Floats:
        """The parameters as a new vector (size,): all, or the named groups. In order, these are
        "centers", "widths" (their logarithms, so that any real vector is valid), "norms" (nothing,
        the diagonals or the matrices, by `norm`) and "weights" (then the linear term and the bias)."""
        return np.concatenate([np.empty(0), *(it.ravel() for it in self.vector_parts(groups).values())])

    def set_vector(self, vector: ArrayLike, groups: Groups = None) -> None:
        """The reverse of `to_vector`."""
        set_vectors([self], np.array(vector, dtype=float)[None], groups)

    def vector_parts(self, groups: Groups = None) -> dict[str, Floats]:
        """The arrays that make up the vector, in its order. Widths are their logarithms."""
        found = {}
        for group in chosen_groups(groups):
            if group == "widths":
                found[group] = np.log(self.widths)
            elif group == "norms":
                if self.norm != "euclidean":
                    norms = self.compact_norms
                    expand = self.norm == "full" and norms.ndim == 2
                    found[group] = norms[:, :, None] * np.eye(self.n_inputs) if expand else norms
            else:
                names = [group, *self.terms] if group == "weights" else [group]
                found |= {name: getattr(self, name) for name in names}
        return found

    def free_columns(self) -> NDArray[np.bool_]:
        """Which columns (h + d + 1,) of `basis` have their weights in the vector."""
        free = [True, "linear" in self.terms, "bias" in self.terms]
        return np.repeat(free, [self.n_units, self.n_inputs, 1])

    def factors(self) -> Floats:
        """Each unit's norm over its width: (h, d, d) if `norm` is "full", else the diagonals (h, d)."""
        return self._conformed(self.compact_norms) / self._per_unit(self.widths)

    def set_factors(self, factors: Floats) -> None:
        """Set the widths and norms from factors (h, d, d) or (h, d), made to fit `norm`."""
        factors = self._conformed(factors)
        squares = np.square(factors).reshape(len(factors), -1).sum(axis=1)
        self.widths = np.sqrt(self.n_inputs / (squares + 1e-30))
        euclidean = self.norm == "euclidean"
        self.norms = np.ones_like(factors) if euclidean else factors * self._per_unit(self.widths)

    def keep_units(self, which: ArrayLike) -> None:
        """Keep the units that `which` picks, by a mask (h,) or by indices, in that order."""
        index = self._places(which)
        self.norms = self.compact_norms[index]
        self.unit_genes = {name: np.asarray(values)[index] for name, values in self.unit_genes.items()}
        self.centers, self.widths, self.weights = self.centers[index], self.widths[index], self.weights[index]

    def remove_units(self, which: ArrayLike) -> None:
        """Remove the units at an index, or at several."""
        self.keep_units(np.delete(np.arange(self.n_units), self._places(which)))

    def add_units(
        self, centers: ArrayLike, widths: ArrayLike | None = None, norms: ArrayLike | None = None
    ) -> None:
        """Append units with zero weights: centres (k, d) or (d,), widths (k,), norms (k, d, d) or (k, d).

        Without widths they take the median width, and without norms the identity. Each takes the
        `unit_genes` of the nearest unit.
        """
        new = np.atleast_2d(np.asarray(centers, dtype=float))
        old = self._conformed(self.compact_norms)
        added = self._conformed(np.ones_like(new) if norms is None else np.asarray(norms, dtype=float))
        widths = np.median(self.widths) if widths is None else widths
        self.unit_genes = {
            name: np.concatenate([values, self._nearest_genes(name, new)])
            for name, values in self.unit_genes.items()
        }
        self.centers = np.concatenate([self.centers, new])
        self.widths = np.concatenate([self.widths, np.broadcast_to(widths, len(new))])
        self.norms = np.concatenate([old, added])
        self.weights = np.concatenate([self.weights, np.zeros((len(new), self.weights.shape[1]))])

    def take_units(self, donor: Individual, which: ArrayLike) -> None:
        """Append copies of the donor's units that `which` picks, with their weights and genes."""
        index, count = donor._places(which), self.n_units
        genes = {
            name: np.concatenate(
                [
                    self.unit_genes[name]
                    if name in self.unit_genes
                    else donor._nearest_genes(name, self.centers),
                    np.asarray(values)[index],
                ]
            )
            for name, values in donor.unit_genes.items()
        }
        self.add_units(
            _carried(donor.centers[index], donor.scaling, self.scaling),
            donor.widths[index],
            donor.compact_norms[index],
        )
        self.weights[count:] = donor.weights[index]
        self.unit_genes |= genes

    def scale_outputs(self, factor: float) -> None:
        self.weights, self.linear, self.bias = factor * self.weights, factor * self.linear, factor * self.bias

    def canonicalize(self) -> None:
        """Rewrite the same function in its one form: units in lexicographic order of their centres,
        each norm upper triangular with a positive diagonal and a mean square of 1 per row."""
        factors = self.factors()
        if self.norm == "full":
            factors = np.asarray(np.linalg.qr(factors, mode="r"))
            factors *= np.where(np.einsum("jkk->jk", factors) < 0, -1, 1)[:, :, None]
        self.set_factors(factors)
        self.keep_units(np.lexsort(self.centers.T[::-1]))

    def as_network(self) -> RBFNetwork:
        """A plain network without the genes. Full norms become triangular, which predict faster."""
        source = deepcopy(self)
        if self.norm == "full" and not self.seal:  # Those of a kriging network are so already.
            source.canonicalize()
        return source.with_arrays()

    def genes_nearest(self, places: Floats) -> dict[str, NDArray[Any]]:
        """The `unit_genes` that units at scaled places (k, d) would take."""
        return {name: self._nearest_genes(name, places) for name in self.unit_genes}

    def _nearest_genes(self, name: str, places: Floats) -> NDArray[Any]:
        distances = np.square(self.centers).sum(axis=1) - 2 * places @ self.centers.T
        return np.asarray(self.unit_genes[name])[distances.argmin(axis=1)]

    def _places(self, which: ArrayLike) -> NDArray[np.intp]:
        index = np.atleast_1d(which)
        return np.arange(self.n_units)[index if index.size else slice(0)]

    def _per_unit(self, values: Floats) -> Floats:
        return values[:, None, None] if self.norm == "full" else values[:, None]

    def _conformed(self, norms: Floats) -> Floats:
        """Norms or factors of any kind as the nearest of this individual's kind."""
        if self.norm == "full":
            return norms if norms.ndim == 3 else norms[:, :, None] * np.eye(norms.shape[1])
        scales = np.abs(norms) if norms.ndim == 2 else np.sqrt(np.square(norms).sum(axis=1))
        if self.norm == "euclidean":
            return np.sqrt(np.square(scales).mean(axis=1, keepdims=True)).repeat(scales.shape[1], axis=1)
        return scales


def set_vectors(clones: Sequence[Individual], vectors: Floats, groups: Groups) -> None:
    """Give each of k equal individuals its row of `vectors` (k, size)."""
    old = clones[0].vector_parts(groups)
    ends = np.cumsum([0, *(values.size for values in old.values())])
    if vectors.shape[1:] != (ends[-1],):
        raise ValueError(f"this individual's vector has the shape ({ends[-1]},), not {vectors.shape[1:]}")
    for (name, before), start, end in zip(old.items(), ends, ends[1:], strict=False):
        rows = vectors[:, start:end].reshape(len(clones), *before.shape).copy()
        if name == "widths":  # exp(log(b)) need not be b to the bit.
            rows = np.where(rows == before, clones[0].widths, np.exp(rows.clip(-_WIDEST_LOG, _WIDEST_LOG)))
        for clone, values in zip(clones, rows, strict=True):
            setattr(clone, name, values)


def _carried(centers: Floats, old: Scaling, new: Scaling) -> Floats:
    """Centres (h, d) from under one scaling to under another. Codes have no place in between."""
    if old == new:
        return centers
    moved, coded = new.unfenced().apply(old.raw(centers))[1].copy(), new.warps.coded_inputs
    moved[:, coded] = centers[:, coded]
    return moved
