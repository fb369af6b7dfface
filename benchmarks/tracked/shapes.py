"""The paths that a narrow, dense fit does not take."""

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags

import ordbench
from ordbench import inference, tracking


def classes(score, rng):
    latent = 2 * score / score.std() + rng.logistic(size=len(score))
    return np.digitize(latent, [-2, -0.6, 0.6, 2])


def ridge(X, y, standard_errors=False):
    ordbench.CumulativeLink(alpha=10, standard_errors=standard_errors).fit(X, y)


class Shape(tracking.Timing):
    """Fixed rows, whose `draw` gives X and a latent score."""

    def setup(self, *params):
        if not hasattr(self, "X"):  # asv sets up again before every sample
            tracking.steady()
            rng = np.random.default_rng(0)
            self.X, score = self.draw(rng, *params)
            self.y = classes(score, rng)

    def draw(self, rng, shape):
        n, p = map(int, shape.split("x"))
        X = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
        return X, X[:, :10] @ rng.normal(size=10)


class Wide(Shape):
    params = ("5000x300", "1000x1000", "300x4000")
    param_names = ("shape",)

    def time_ridge(self, shape):
        ridge(self.X, self.y)

    def time_lasso_path(self, shape):
        model, alphas = ordbench.CumulativeLink(l1_ratio=1.0), np.geomspace(0.2, 0.02, 10)
        ordbench.penalty_path(model, self.X, self.y, len(self.y) * alphas)

    def track_ridge_memory(self, shape):
        return tracking.copies_of(self.X, lambda: ridge(self.X, self.y))

    track_ridge_memory.unit = "copies of X"


class WideWithErrors(Shape):
    params = ("3000x300", "300x1000")
    param_names = ("shape",)

    def time_ridge(self, shape):
        ridge(self.X, self.y, standard_errors=True)

    def time_no_penalty(self, shape):
        ordbench.CumulativeLink().fit(self.X, self.y)

    time_no_penalty.params = params[:1]  # it needs more rows than columns


def skip_unless_sparse_fits():
    # A benchmark that fails on an older commit would leave asv with no comparison at all.
    if not get_tags(ordbench.CumulativeLink(alpha=10, standard_errors=False)).input_tags.sparse:
        raise NotImplementedError


class Sparse(Shape):
    def draw(self, rng):
        X = sparse.csr_array(rng.random((3_000, 2_000)) < 0.01, dtype=float)
        return X, X @ rng.normal(size=2_000)

    def time_splines(self):
        ordbench.AdditiveSplines().fit(self.X, self.y)

    def time_ridge(self):
        ridge(self.X, self.y)

    def track_ridge_memory(self):
        return tracking.copies_of(self.X, self.time_ridge)

    time_ridge.setup = track_ridge_memory.setup = skip_unless_sparse_fits
    track_ridge_memory.unit = "copies of X"


class Inference(tracking.Timing):
    params = ("lr_tests", "parallel_tests", "profile_intervals")
    param_names = ("function",)

    def setup(self, function):
        if not hasattr(self, "X"):
            tracking.steady()
            self.X, self.y = tracking.sample(5_000)
            self.model = ordbench.CumulativeLink().fit(self.X, self.y)

    def time_inference(self, function):
        getattr(inference, function)(self.model, self.X, self.y)
