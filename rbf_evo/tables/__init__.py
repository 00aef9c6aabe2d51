"""Data files as people save them, read for fitting and for predicting."""

from .prediction import PredictionData, read_for_prediction, read_for_validation, stream_for_prediction
from .table import Table, read_table
from .training import TrainingData, read_for_training

__all__ = [
    "PredictionData",
    "Table",
    "TrainingData",
    "read_for_prediction",
    "read_for_training",
    "read_for_validation",
    "read_table",
    "stream_for_prediction",
]
