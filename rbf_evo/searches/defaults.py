"""What the settings that were left open become. Each follows from the other settings and the problem."""

from math import inf

from ..evolution.search import Patience
from ..problems.problem import Problem
from ..settings.config import USUAL_DEPTH, Config
from ..settings.operator import BoundOperator, Operator, built_ins

#: With validation, searches are this short, and those that gain on the validation rows earn more.
_VALIDATED_DEPTH = 30
#: On fewer rows even large gains are often luck, so they earn no more generations.
_ROWS_TO_EARN = 700


def before_reading(config: Config) -> Config:
    """For rows: settle what decides which of them count, and what happens past them."""
    as_given = config.scaling == "standard" or (config.validation == 0 and config.regularization == 0)
    # A user's fitness may have judged the units past the rows too.
    extrapolation = "units" if (as_given or config.has_own_fitness) and not config.monotone else "trend"
    config = with_refiner(
        config.settle(set_aside=not as_given, extrapolation=extrapolation), "gradient", "checked_gradient"
    )
    # Any last fit would be to another aim, or by other means.
    return config.settle(finish="best") if config.has_own_fitness or not config.refine else config


def with_refiner(config: Config, usual: str, *guesses: str) -> Config:
    """An open `refine` serves the fitness. The `usual` one follows the loss, which suits the built-in kinds.

    Any other is climbed by an evolution strategy, after any refiners that make `guesses` and check them.
    That takes many calls, and goes on in the children.
    """
    if config.refine != "auto" or all(it.name in built_ins("fitness") for it in config.fitness):
        return config.settle(refine=usual)
    config = config.replace(refine=[*guesses, "evolution_strategy"])
    return config.settle(depth=96, rounds=1, mutation=_climbing_mutations(config))


def beside_equations(config: Config) -> Config:
    """For rows with equations, which may reach past them. A stack would be chosen by the rows alone."""
    config = config.settle(set_aside=False, extrapolation="trend" if config.monotone else "units")
    return (
        config.settle(finish="refit")
        if config.refine and config.validation != 0 and not config.has_own_fitness
        else config
    )


def returns_what_it_judged(config: Config) -> bool:
    """Whether the finisher says, as `best` does, that it returns networks `as_found`."""
    return config.finish != "auto" and hasattr(BoundOperator("finish", config.finish[0]).function, "as_found")


def has_free_genes(config: Config, validated: bool) -> bool:
    """Whether the search may choose curves, inputs, and any activation or loss that is not set.

    Only validation rows tell a better choice from a closer fit, and only local search can follow one up.
    """
    return validated and bool(config.refine)


def depth(config: Config, validated: bool) -> int:
    return int(config.depth or (_VALIDATED_DEPTH if validated else USUAL_DEPTH))


def for_rows(config: Config, problem: Problem, validated: bool, has_target: bool) -> Config:
    """Settle the rest, for a search that has validation rows or not, and a `target_error` or not."""
    if not validated:  # A classifier is to get its rows right before it is to be confident.
        finish = Operator("best", by="error" if problem.is_classification else "fitness")
    else:
        finish = Operator("refit" if has_target or config.loss == "max" else "distil")
    free = has_free_genes(config, validated)
    return config.settle(
        **({} if free else {"activation": "gaussian", "loss": "squared"}),
        depth=problem.depth,
        rounds=8,
        # One for each first guess of `varied`. The last is a constant, which only held-out rows can favour.
        population=12 + validated + problem.kriging_founders + problem.wide_founders,
        offspring=6,
        # With no validation rows to hold it back, the richest norm fits best.
        initializer="varied" if validated else Operator("varied", norm=problem.norms[-1], screen=False),
        selection="tournament",
        crossover=[Operator("pooled", 0.4), "input_genes"] if free else ["pooled", "spatial"],
        mutation=_mutations(config, problem, validated),
        survival="rivalry" if config.elite is None else Operator("generational", elite=config.elite),
        finish=finish,
    )


def patience_for_rows(config: Config, validated: bool, kriges: bool, rows: int, degree: float) -> Patience:
    """For a loss that grows with the errors to the power `degree`."""
    if not config.refine:  # Without local search a generation costs a fiftieth, and gains as little.
        return Patience(50, 0.01 * degree, 1000, 5e11)
    if validated and not returns_what_it_judged(config):
        # Small gains on validation rows are mostly selection bias. Kriging may cost as much as all the rest,
        # and must not leave the free networks with no generations. Its own gains are in the last digits.
        earning = inf if kriges or rows < _ROWS_TO_EARN else 0.04 * degree
        return Patience(1, 0.015 * degree, 20, 1e11 * (1 + kriges), 0.025 * degree, earning)
    return Patience(8, 0.02 * degree, 40, 5e11)


def for_objective(config: Config) -> Config:
    """These were found on control tasks."""
    # One line, and the best network that it has passed. Each further child of a generation repeats the same
    # climb: four of them took about three times the calls.
    config = config.settle(population=1 + (config.elite or 1), refine="evolution_strategy")
    return config.settle(
        units=config.unit_range,
        activation="gaussian",
        offspring=max(1, config.population // 2),
        depth=96,
        rounds=1,  # A further one is earned by a score, which costs calls.
        initializer="random_slopes",
        selection="youngest",
        crossover="spatial",  # "pooled" would keep a parent's own units, which give its answers exactly.
        mutation=_climbing_mutations(config),
        survival=Operator("generational", elite=config.elite or 1),
        finish="best",
    )


def for_least_squares(config: Config) -> Config:
    """Before `for_objective`."""
    config = with_refiner(config, "least_squares")
    if not config.refine:
        return config
    # Steep slopes would start a simulation far from any basin.
    first = Operator("random_slopes", size=0.15)
    return config.settle(depth=200, initializer=first, selection="best", mutation="add_unit")


def for_equations(config: Config) -> Config:
    config = with_refiner(config, "levenberg_marquardt", "checked_gradient").settle(units=config.unit_range)
    # One line that grows beats many that are shuffled. At the largest size, `add_unit` replaces units.
    return config.settle(
        population=4,
        offspring=2,
        depth=30,
        rounds=8,
        initializer="grown",
        selection="best",
        crossover=None,
        mutation="add_unit",
        survival="rivalry" if config.elite is None else Operator("generational", elite=config.elite),
        finish="best",
    )


def patience_for_equations(config: Config) -> Patience:
    return Patience(4, 0.3, 100, 2e11)


def patience_for_objective(config: Config, least_squares: bool) -> Patience:
    """Noise hides the gain of any few generations."""
    if least_squares and config.refine:
        return Patience(4, 0.05, 30, inf)
    return Patience(20, 0.01, 100, inf) if config.refine else Patience(100, 0.01, 1000, inf)


def _climbing_mutations(config: Config) -> list[Operator]:
    # Most children only go on with local search, which every change of structure sets back a little.
    shares: dict[str, float] = {
        "unchanged": 4 * bool(config.refine),
        "add_unit": 2,
        "drop_unit": 1,
        "relocate_unit": 1,
    }
    shares |= {"split_unit": 0.5, "merge_units": 0.5, "shake": 10 * (not config.refine)}
    return _with_shares(shares)


def _mutations(config: Config, problem: Problem, validated: bool) -> list[Operator]:
    """The built-in mutations that can be of use, with their shares."""
    # Shrinkage can only be judged on rows that were not fitted. Without it, the search is for a better
    # minimum.
    tuned = validated * problem.prior_strength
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
    return _with_shares(shares)


def _with_shares(shares: dict[str, float]) -> list[Operator]:
    return [Operator(name, float(share)) for name, share in shares.items() if share]
