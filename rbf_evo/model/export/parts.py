"""Each part of a model as steps of a `Program`. All formats, and the check of float32, start from here."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...kernels.activations import FORMULAS
from ...kernels.compile import Floats
from .. import bands
from ..base import Model
from ..ensemble import Ensemble
from ..file import to_document
from ..network import RBFNetwork
from ..target import MOST_EXPONENT, Target
from ..uncertainty import MOST_VARIANCE, Clusters, Domain, Noise
from . import inputs
from .program import Program

#: The fields of the model file that the exports take care of, under the field that holds them.
#: Whatever changes a model's answers must be saved, so a new part shows up there and is refused.
EXPORTED = {
    "": "format version checksum members shares activation columns scaling warps beyond target "
    "centers widths norms weights linear bias uncertainty",
    "columns": "sources layout",
    "sources": "name kind inputs levels gaps day_first clock",
    "layout": "names roles spans has_header decimal",
    "scaling": "low high offset scale bend pivot gain shift",
    "warps": "input values knots slopes start",
    "beyond": "edge reach damping fade trend pull",
    "target": "names flat offset scale bend floor labels label_type",
    "uncertainty": "domain noise clusters",
    "clusters": "centers metrics growth",
    "domain": "low high factors signs prior most_doubt",
    "noise": "weights knots heights least most drift quantiles",
}


def program_of(model: Model, precision: str, coverage: float | None) -> Program:
    """The program that gives "prediction", and for a classifier "probabilities".

    With a coverage it also gives "outside", and for regression "std", "low" and "high".
    """
    for field in _unknown_fields(to_document(model), ""):
        raise ValueError(f"this model cannot be exported: the exports do not know its {field!r}")
    program = Program(len(model.columns.names) if model.columns else model.n_inputs, precision)
    inputs.encode(program, model.columns)
    answer = "y" if model.labels is None else "f"
    if isinstance(model, Ensemble):
        for place, (member, share) in enumerate(zip(model.members, model.shares, strict=True)):
            _network(program, member)
            text = f"mean = {'mean + ' * bool(place)}SHARE * {answer}"
            program.add(text, program.outer if answer == "y" else program.inner, share=share)
        answer = "mean"
    else:
        assert isinstance(model, RBFNetwork)
        _network(program, model)
    if model.labels is None:
        program.add(f'yield "prediction", {answer}')
    else:
        # Of two classes, the first has the logit 0.
        logits = f"where(SECOND, {answer}, 0.0)" if len(model.target.offset) == 1 else answer
        program.add(
            f"""
            logits = outer({logits})
            best = likeliest(logits)
            yield "prediction", best
            shares = softmax(logits)
            yield "probabilities", shares""",
            second=[False, True],
        )
    if coverage is not None:
        uncertainty = bands.required(model, "an export with a coverage")
        assert isinstance(model, RBFNetwork)
        _domain(program, model, uncertainty.domain, uncertainty.clusters)
        if uncertainty.noise is not None:
            _noise(program, model, uncertainty.noise, uncertainty.clusters, coverage)
    return program


def metrics(network: RBFNetwork) -> Floats:
    """Each unit's R with s = ‖R(z − c)‖²: diagonals (h, d), or upper triangles (h, d, d) at half the cost."""
    norms = network.compact_norms
    if norms.ndim == 2:
        return norms / network.widths[:, None]
    return np.asarray(np.linalg.qr(norms / network.widths[:, None, None], mode="r"))


def _unknown_fields(value: Any, holder: str) -> Iterator[str]:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        for record in value:
            yield from _unknown_fields(record, "" if holder == "members" else holder)
    for key, inside in value.items() if isinstance(value, dict) else ():
        if key not in EXPORTED.get(holder, "").split():
            yield f"{holder}.{key}".lstrip(".")
        yield from _unknown_fields(inside, key)


def _network(program: Program, network: RBFNetwork) -> None:
    """`raw` to the outputs `f`, and for regression on to the values `y`."""
    program.add("x = raw\nf = BIAS", bias=network.bias)
    if network.beyond is not None:
        inputs.hold(program, network.beyond)
    inputs.scale(program, network.scaling)
    program.add(
        f"""
        s = distances(z, CENTERS, METRICS)
        phi = {FORMULAS[network.activation]}
        f = f + phi @ WEIGHTS{" + u @ LINEAR" * bool(network.linear.any())}""",
        **network.arrays(),
        metrics=metrics(network),
    )
    if network.labels is None:
        program.add("y = outer(f)")
        _link(program, network.target, "y")


def _most_exponent(program: Program) -> float:
    return min(MOST_EXPONENT, round(0.75 * np.log(float(np.finfo(program.outer).max)), 0))


def _link(program: Program, target: Target, y: str) -> None:
    """Turn the outputs in the variable `y` into raw values. See `Target`."""
    bent = f"where(BENT, expm1(minimum(BEND * {y}, {_most_exponent(program)})) / BEND, {y})"
    value = f"TARGET_OFFSET + TARGET_SCALE * {bent if target.is_bent else y}"
    program.add(
        f"{y} = maximum({value}, FLOOR)" if target.has_floor else f"{y} = {value}",
        program.outer,
        bent=target.bend != 0,
        bend=np.where(target.bend != 0, target.bend, 1),
        target_offset=np.asarray(target.offset, float),
        target_scale=np.asarray(target.scale, float),
        floor=target.floor,
    )


def _on_basis(program: Program, network: RBFNetwork, name: str, matrix: Floats) -> None:
    """The variable `name` = [φ, u, 1] @ matrix (h + d + 1, k)."""
    units, linear, one = matrix[: network.n_units], matrix[network.n_units : -1], matrix[-1]
    text = f"{name} = phi @ BY_UNITS + u @ BY_INPUTS + BY_ONE"
    program.add(text, by_units=units, by_inputs=linear, by_one=one)


def _most_variance(program: Program) -> float:
    return min(MOST_VARIANCE, 1e-4 * float(np.finfo(program.inner).max))


def _domain(program: Program, network: RBFNetwork, domain: Domain, clusters: Clusters | None) -> None:
    """`excess`, in each input's own scale so that its square fits any float, and `doubt`. See `Domain`."""
    most = _most_variance(program)
    program.add(
        f"""
        excess = abs(raw - minimum(maximum(raw, SEEN_LOW), SEEN_HIGH))
        excess = inner(minimum(excess * PER_SCALE, {most**0.5:g}))""",
        program.outer,
        seen_low=domain.ends[0],
        seen_high=domain.ends[1],
        per_scale=1 / np.abs(network.scaling.table[3]),
    )
    _on_basis(program, network, "factors", np.vstack([domain.factors, np.zeros(domain.factors.shape[1])]).T)
    program.add(
        f"""
        doubt = maximum(minimum((factors * factors) @ SIGNS + PRIOR, {most:g}), 0.0)
        strange = (excess @ ONES > 0.0) | (doubt > MOST_DOUBT)""",
        signs=np.append(domain.signs, 0.0)[:, None],  # With that row of zeros, no table is empty.
        prior=float(domain.prior),
        ones=np.ones((network.n_inputs, 1)),
        most_doubt=float(domain.most_doubt),
    )
    if network.columns and not network.columns.all_numeric:
        unknown = "(inner(missing) - inner(gap)) @ ONES > 0.0"
        program.add(f"strange = strange | ({unknown})", ones=np.ones((network.n_inputs, 1)))
    if clusters:
        program.add(
            f"""
            within = distances(u, MIDDLES, STRETCHES)
            nearness = 1.0 / minimum(maximum(within, 1e-6), {min(most**0.5, 1e100):g})
            remoteness = maximum(1.0 / sqrt(sqrt((nearness * nearness) @ EACH)) - 1.0, 0.0)
            strange = strange | (remoteness > 0.0)""",
            middles=clusters.centers,
            stretches=clusters.metrics,
            each=np.ones((len(clusters.centers), 1)),
        )
    program.add('yield "outside", strange')


def _noise(
    program: Program, network: RBFNetwork, noise: Noise, clusters: Clusters | None, coverage: float
) -> None:
    """The standard deviation and an interval's ends. See `Noise` and `bands`."""
    target, slopes = network.target, np.diff(noise.heights, axis=0) / np.diff(noise.knots, axis=0)
    slopes = np.pad(slopes, ((1, 1), (0, 0))).T
    program.add("point = f")
    inputs.piecewise(program, list(zip(noise.knots.T, noise.heights.T, slopes, 0 * slopes, strict=True)))
    _on_basis(program, network, "level", noise.weights)
    remote = " + remoteness * remoteness * GROWTH" * bool(clusters)
    program.add(
        f"""
        level = minimum(maximum(level + curve, LEAST), MOST)
        variance = exp(2.0 * level) * (1.0 + doubt) + (excess * excess) @ DRIFT{remote}
        spread = outer(sqrt(minimum(variance, {_most_variance(program):g})))
        middle = outer(f)""",
        least=noise.least,
        most=noise.most,
        growth=clusters and np.square(clusters.growth),
        drift=np.square(noise.drift * network.scaling.table[3, :, None]),
    )
    slope = f" * exp(minimum(BEND * middle, {_most_exponent(program)}))" * target.is_bent
    text = f'deviation = SIZE * spread{slope}\nyield "std", deviation'
    program.add(text, program.outer, size=np.abs(np.asarray(target.scale, float)), bend=target.bend)
    for answer, name, multiplier in zip(
        ("low", "high"), ("DOWN", "UP"), noise.multipliers(coverage), strict=True
    ):
        program.add(f"end = middle + {name} * spread", program.outer, **{name.lower(): multiplier})
        _link(program, target, "end")
        program.add(f'yield "{answer}", end')
