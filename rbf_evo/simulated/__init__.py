"""Searches with no data set, against a cost such as a simulation's."""
