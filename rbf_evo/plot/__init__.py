"""Pictures of runs and networks. Each function draws on `ax`, or on a new pyplot figure, and returns it."""

from .accounts import held_out, reliability, residuals
from .canvas import new_figure
from .networks import confusion, influence, predictions, surface
from .ranks import critical_difference
from .responses import response
from .runs import convergence, front, operator_shares

__all__ = [
    "confusion",
    "convergence",
    "critical_difference",
    "front",
    "held_out",
    "influence",
    "new_figure",
    "operator_shares",
    "predictions",
    "reliability",
    "residuals",
    "response",
    "surface",
]
