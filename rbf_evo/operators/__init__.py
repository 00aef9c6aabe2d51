"""Initialisation, selection, crossover, mutation, fitness, survival and finishing.

Each module is one stage of the search. Its public functions are that stage's built-in operators,
under their own names: to add an operator, add a function.
"""
