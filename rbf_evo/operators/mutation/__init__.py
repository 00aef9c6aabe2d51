"""Mutations: each edits an individual in place and returns it in a tuple.

Every public function of these modules is a built-in.
"""

from .genes import *  # noqa: F403
from .kernels import *  # noqa: F403
from .noise import *  # noqa: F403
from .units import *  # noqa: F403
