"""The kernel's two building blocks."""

import numpy as np

import ordbench
from ordbench import tracking


class Kernel(tracking.Timing):
    params = (1_000, 100_000)
    param_names = ("rows",)

    def setup(self, rows):
        if not hasattr(self, "X"):
            tracking.steady()
            self.X, self.y = tracking.sample(rows)
            self.cumulative = np.sort(np.random.default_rng(0).random((rows, 4)))

    def time_newton_step(self, rows):
        ordbench.newton_step(self.X, self.y, np.full(10, 0.1), [-2, -1, 1, 2])

    def time_class_probabilities(self, rows):
        ordbench.class_probabilities(self.cumulative)
