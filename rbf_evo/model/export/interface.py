"""What a format must know of a model besides its arithmetic."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..columns import Columns
from ..target import Target
from ..uncertainty import Uncertainty


class Interface(NamedTuple):
    columns: Columns | None
    target: Target
    uncertainty: Uncertainty | None

    @property
    def labels(self) -> NDArray[Any] | None:
        return self.target.labels
