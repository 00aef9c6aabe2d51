"""What the settings that were left on "auto" become. Each follows from the other settings and the data."""

from .. import tuning
from ..settings.config import USUAL_DEPTH, Config
from ..settings.operator import Operator
from .dataset import Dataset
from .problem import Problem


def before_reading(config: Config) -> Config:
    """Settle what decides which rows count, and what happens past them."""
    as_given = config.scaling == "standard" or (config.validation == 0 and config.regularization == 0)
    config = config.settle(population=12, offspring=6, depth=USUAL_DEPTH, selection="tournament")
    # A user's fitness may have judged the units past the rows too.
    return config.settle(
        set_aside=not as_given, extrapolation="units" if as_given or config.has_own_fitness else "trend"
    )


def before_splitting(config: Config, data: Dataset) -> Config:
    """Settle what the folds depend on."""
    config = config.settle(task=data.task, units=config.unit_range, activation="gaussian", refine="gradient")
    if (
        config.has_own_fitness or not config.refine
    ):  # Any last fit would be to another aim, or by other means.
        config = config.settle(finish="best")
    return config


def returns_what_it_judged(config: Config) -> bool:
    """With `finish="best"` there is one split, so that a candidate's fitness is that of one network."""
    return config.finish != "auto" and config.finish[0].function == "best"


def settle(config: Config, problem: Problem, validated: bool, has_target: bool) -> Config:
    """Settle the rest, for a search that has validation rows or not, and a `target_error` or not."""
    if not validated:  # A classifier is to get its rows right before it is to be confident.
        finish = Operator("best", by="error" if problem.is_classification else "fitness")
    elif has_target:
        finish = Operator("refit")
    elif problem.is_classification or len(problem.rows) <= tuning.MOST_ROWS_TO_DISTIL:
        finish = Operator("distil")
    else:
        finish = Operator("refit", tolerance=tuning.TOLERANCE / 2, effort=3)
    return config.settle(
        # With no validation rows to hold it back, the richest norm fits best.
        initializer=Operator("varied") if validated else Operator("varied", norm=problem.norms[-1]),
        survival="rivalry" if config.elite is None else Operator("generational", elite=config.elite),
        crossover=["pooled", "spatial"],
        mutation=_mutations(config, problem, validated),
        finish=finish,
        # Further rounds are earned by the score, so they would fit the validation rows.
    ).replace(rounds=1 if validated else config.rounds)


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
    shares = {
        "add_unit": 2,
        "change_shrinkage": 3 * tuned,
        "drop_unit": problem.min_units < problem.max_units,
        "relocate_unit": 2 - tuned,
        "change_norm": len(problem.norms) > 1 and validated,
        "drop_inputs": tuned * shaped,
        "split_unit": 1 - tuned,
        "move_centers": max(1 - tuned, unrefined),
        "scale_widths": max(1 - tuned, unrefined),
        "perturb_norms": unrefined and shaped,
        "perturb_weights": unrefined,
    }
    return [Operator(name, float(share)) for name, share in shares.items() if share]
