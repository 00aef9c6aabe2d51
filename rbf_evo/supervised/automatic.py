"""What the settings that were left on "auto" become. Each follows from the other settings and the data."""

from .. import tuning
from ..settings.config import USUAL_DEPTH, Config
from ..settings.operator import Operator
from .data.dataset import Dataset
from .fitting.problem import Problem


def before_reading(config: Config) -> Config:
    """Settle what decides which rows count, and what happens past them."""
    as_given = config.scaling == "standard" or (config.validation == 0 and config.regularization == 0)
    config = config.settle(population=12, offspring=6, selection="tournament")
    # A user's fitness may have judged the units past the rows too.
    return config.settle(
        set_aside=not as_given, extrapolation="units" if as_given or config.has_own_fitness else "trend"
    )


def before_splitting(config: Config, data: Dataset) -> Config:
    """Settle what the folds depend on."""
    config = config.settle(task=data.task, units=config.unit_range, refine="gradient")
    # Any last fit would be to another aim, or by other means.
    if config.has_own_fitness or not config.refine:
        config = config.settle(finish="best")
    return config


def after_splitting(config: Config, validated: bool) -> Config:
    """Settle what the problems depend on."""
    return config.settle(depth=tuning.VALIDATED_DEPTH if validated else USUAL_DEPTH)


def returns_what_it_judged(config: Config) -> bool:
    """With `finish="best"` there is one split, so that a candidate's fitness is that of one network."""
    return config.finish != "auto" and config.finish[0].function == "best"


def has_free_genes(config: Config, validated: bool) -> bool:
    """Whether the search may choose curves, inputs, and any activation or loss that is not set.

    Only validation rows tell a better choice from a closer fit, and only local search can follow one up.
    """
    return validated and bool(config.refine)


def settle(config: Config, problem: Problem, validated: bool, has_target: bool) -> Config:
    """Settle the rest, for a search that has validation rows or not, and a `target_error` or not."""
    if not validated:  # A classifier is to get its rows right before it is to be confident.
        finish = Operator("best", by="error" if problem.is_classification else "fitness")
    elif has_target:
        finish = Operator("refit")
    else:
        finish = Operator("distil")
    if not has_free_genes(config, validated):
        config = config.settle(activation="gaussian", loss="squared")
    return config.settle(
        # With no validation rows to hold it back, the richest norm fits best.
        initializer=Operator("varied")
        if validated
        else Operator("varied", norm=problem.norms[-1], screen=False),
        survival="rivalry" if config.elite is None else Operator("generational", elite=config.elite),
        crossover=[Operator("pooled", 0.4), "input_genes"]
        if has_free_genes(config, validated)
        else ["pooled", "spatial"],
        mutation=_mutations(config, problem, validated),
        finish=finish,
    )


def patience(config: Config, validated: bool) -> tuning.Patience:
    if not config.refine:
        return tuning.PATIENCE_UNREFINED
    return (
        tuning.PATIENCE_VALIDATED
        if validated and not returns_what_it_judged(config)
        else tuning.PATIENCE_PLAIN
    )


def _mutations(config: Config, problem: Problem, validated: bool) -> list[Operator]:
    """The built-in mutations that can be of use, with their shares."""
    # Shrinkage can only be judged on rows that were not fitted. Without it, the search is for a better
    # minimum.
    tuned = validated * problem.prior_share
    # What no refiner learns, mutation must.
    unrefined, shaped = not config.refine, problem.norms != ("euclidean",)
    free = has_free_genes(config, validated)
    shares = {
        "add_unit": 2,
        "change_shrinkage": 2.5 * tuned,
        "drop_unit": problem.min_units < problem.max_units,
        "relocate_unit": 2 - tuned,
        "change_norm": len(problem.norms) > 1 and validated,
        "drop_inputs": 0.7 * tuned * shaped,
        "add_inputs": 0.7 * tuned * shaped * free,
        "change_curves": 0.7 * tuned * problem.curved,
        "change_activation": 0.7 * bool(problem.other_activations),
        "change_loss": 0.4 * bool(problem.other_losses),
        "renew_units": 2 * tuned * free,
        "split_unit": 1 - tuned,
        "move_centers": max(1 - tuned, unrefined),
        "scale_widths": max(1 - tuned, unrefined),
        "perturb_norms": 2 * unrefined * shaped,
        "perturb_weights": unrefined,
    }
    return [Operator(name, float(share)) for name, share in shares.items() if share]
