"""Checked training data, its splits, and the loss on it."""
