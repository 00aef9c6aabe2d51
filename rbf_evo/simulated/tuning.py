"""The constants of a search with no data set that were found by trial, on control tasks."""

from math import inf

from ..tuning import Patience

#: The first generation is a random search among linear networks. One call each finds a slope to climb
#: on most plateaus.
FOUNDERS = 40
#: Their outputs' size is log-normal around this, as the cost's own scale is not known.
FOUNDERS_OUTPUT = 1.4
#: One line, and the best network that it has passed. Each further child of a generation repeats the same
#: climb: four of them took about three times the calls.
POPULATION = 2
#: The calls for a child's local search, and for judging a network under noise: a tenth goes on judging.
DEPTH, TRIALS = 96, 3
#: A line may trail the best network for this many generations. An evolution strategy needs some to mend
#: its step, and under noise it often only seems to trail.
GRACE = 3
#: The evolution strategy's first step, as the root mean square change of the outputs. Much of it is
#: lost where an action saturates, and smaller ones stay in the first basin.
FIRST_STEP = 2.0
#: The inputs that a network remembers, and the share of them that each episode's worth replaces.
MEMORY, RENEWED = 160, 0.6
#: A new unit's width in each input, as a share of the typical distance between remembered inputs, and
#: the scatter of its logarithm.
WIDTH, WIDTH_SCATTER = 0.65, 0.3
#: Holds a least-squares change of the weights to what the remembered inputs can vouch for.
RIDGE = 1e-6
#: The operations that one call of the cost is booked as.
CALL_WORK = 1e7
#: Noise hides the gain of any few generations.
PATIENCE = Patience(20, 0.01, 100, inf)
PATIENCE_UNREFINED = Patience(100, 0.01, 1000, inf)

#: Most children only go on with local search, which every change of structure sets back a little.
MUTATIONS = {"unchanged": 4, "add_unit": 2, "drop_unit": 1, "relocate_unit": 1, "split_unit": 0.5}
MUTATIONS |= {"merge_units": 0.5}


def first_units(inputs: int) -> int:
    """A net of units can cover a few inputs. With many, nearly all of the first gains are linear."""
    return max(2, min(8 * inputs, round(200 / inputs**2)))
