"""Tests, intervals and effects for a fitted model. Each function returns a DataFrame.

A number that does not exist is NaN, and the `reason` column says why. A function that is not
valid for the model raises a ValueError that says why.
"""

from ordbench.inference.effects import marginal_effects, probability_intervals
from ordbench.inference.likelihood_ratio import lr_tests, parallel_tests
from ordbench.inference.profiles import profile_intervals

__all__ = [
    "lr_tests",
    "marginal_effects",
    "parallel_tests",
    "probability_intervals",
    "profile_intervals",
]
