"""Models as files that run without rbf_evo.

Each part of a model writes its arithmetic once, into a `Program`, and each format translates that.
"""
