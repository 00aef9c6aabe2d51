"""From a table's named columns of numbers, text and dates to a network's numeric inputs."""

from .encoding import CellWarning, Columns, Layout

__all__ = ["CellWarning", "Columns", "Layout"]
