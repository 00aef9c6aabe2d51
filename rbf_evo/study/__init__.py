"""Comparing configs."""
