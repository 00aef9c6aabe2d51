"""Gaussian processes on few rows, as RBF networks: their kernels, and local search by marginal likelihood."""
