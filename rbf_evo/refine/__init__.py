"""Local search. Each refiner edits an individual in place and returns it in a tuple.

The functions named here are the built-in refiners.
"""

from .momentum import descent as descent
from .on_errors import least_squares as least_squares
from .optimizers import checked_gradient as checked_gradient
from .optimizers import gradient as gradient
from .optimizers import lbfgs as lbfgs
from .optimizers import levenberg_marquardt as levenberg_marquardt
from .optimizers import likelihood as likelihood
from .optimizers import weights as weights
from .strategy import evolution_strategy as evolution_strategy
from .three_steps import three_step as three_step
