"""Fitting rows of data: their folds, their losses, the operators' kit, and the last fit."""
