"""The paths that a narrow, dense fit does not take."""

import numpy as np
from scipy import sparse

import ordbench
from ordbench import inference, tracking


def classes(score, rng):
    latent = 2 * score / score.std() + rng.logistic(size=len(score))
    return np.digitize(latent, [-2, -0.6, 0.6, 2])


class Wide:
    params = ("5000x300", "1000x1000", "300x4000")
    param_names = ("shape",)

    def setup(self, shape):
        if not hasattr(self, "X"):
            tracking.one_thread()
            rng, (n, p) = np.random.default_rng(0), map(int, shape.split("x"))
            self.X = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
            self.y = classes(self.X[:, :10] @ rng.normal(size=10), rng)

    def time_ridge(self, shape):
        ordbench.CumulativeLink(alpha=10, standard_errors=False).fit(self.X, self.y)

    def time_lasso_path(self, shape):
        model, alphas = ordbench.CumulativeLink(l1_ratio=1.0), np.geomspace(0.2, 0.02, 10)
        ordbench.penalty_path(model, self.X, self.y, len(self.y) * alphas)


class Sparse:
    def setup(self):
        if not hasattr(self, "X"):
            tracking.one_thread()
            rng = np.random.default_rng(0)
            self.X = sparse.csr_array(rng.random((3_000, 2_000)) < 0.01, dtype=float)
            self.y = classes(self.X @ rng.normal(size=2_000), rng)

    def time_splines(self):
        ordbench.AdditiveSplines().fit(self.X, self.y)


class Inference:
    params = ("lr_tests", "parallel_tests", "profile_intervals")
    param_names = ("function",)
    warmup_time = sample_time = 0.05

    def setup(self, function):
        if not hasattr(self, "X"):
            tracking.one_thread()
            self.X, self.y = tracking.sample(5_000)
            self.model = ordbench.CumulativeLink().fit(self.X, self.y)

    def time_inference(self, function):
        getattr(inference, function)(self.model, self.X, self.y)
