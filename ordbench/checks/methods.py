"""Checks on methods and metrics."""

from typing import Any

import numpy as np
from scipy import stats

from ordbench._arrays import Array, Floats
from ordbench.api import Method, Metric, Predictions
from ordbench.data.splitting import Part
from ordbench.estimators.cumulative_binary import CumulativeBinary
from ordbench.estimators.cumulative_link import CumulativeLink
from ordbench.exceptions import InvalidOutput
from ordbench.harness.fitting.adapter import Builder, Fitted
from ordbench.harness.fitting.contract import checked_parameters

Params = dict[str, Any]

NOISE = {
    "logit": stats.logistic,
    "probit": stats.norm,
    "cloglog": stats.gumbel_l,
    "loglog": stats.gumbel_r,
    "cauchit": stats.cauchy,
}
# The columns have their own centres and scales, so that estimates left on a
# standardised scale show up.
CENTRE, SCALE = np.array([0.5, -1.0, 1.0]), np.array([1.0, 2.0, 0.5])
COEF, CUTPOINTS = np.array([1.0, -0.4, 1.4]), np.array([0.6, 2.0, 4.0])
LARGE = 5_000


def _data(n: int, link: str = "logit") -> tuple[Floats, Array]:
    rng = np.random.default_rng(0)
    X = CENTRE + SCALE * rng.normal(size=(n, 3))
    return X, np.searchsorted(CUTPOINTS, X @ COEF + NOISE[link].rvs(size=n, random_state=rng))


def _answers(method: Method, params: Params, X: Floats, y: Array, n_classes: int) -> list[Any]:
    fitted = Fitted(Builder(method, params), 1, X, y, Part(y, None, None, None), n_classes)
    return [fitted.predict(X), fitted.predict_proba(X)]


def predictions(method: Method, params: Params) -> bool:
    X, y = _data(300)
    predicted, probabilities = _answers(method, params, X, y, 4)
    expected = predicted if probabilities is None else probabilities @ np.arange(4)
    for what, values in (("predict", predicted), ("predict_proba", expected)):
        if np.ptp(values) > 1e-9 and np.corrcoef(values, y)[0, 1] < -0.3:
            raise InvalidOutput(f"{what} runs against the true classes; is its order reversed?")
    return True


def two_classes(method: Method, params: Params) -> bool:
    X, y = _data(200)
    return bool(_answers(method, params, X, y // 2, 2))


def absent_class(method: Method, params: Params) -> bool:
    X, y = _data(300)
    return bool(_answers(method, params, X[y != 1], y[y != 1], 4))


def determinism(method: Method, params: Params) -> bool:
    first, second = (_answers(method, params, *_data(200), 4) for _ in range(2))
    if not all(map(np.array_equal, first, second)):
        raise InvalidOutput("two fits to the same rows differ; draw from a random_state parameter")
    return True


def inputs_unchanged(method: Method, params: Params) -> bool:
    model, (X, y) = Builder(method, params).build(1), _data(200)
    for step, arguments in (("fit", (X, y)), ("predict", (X,)), ("predict_proba", (X,))):
        if hasattr(model, step):
            getattr(model, step)(*arguments)
            if not all(map(np.array_equal, (X, y), _data(200))):
                raise InvalidOutput(f"{step} changed its input; work on a copy")
    return True


def estimates(method: Method, params: Params) -> bool:
    def fit(n: int, link: str) -> Any:
        fitted = Fitted(
            Builder(method, params), 1, *_data(n, link), Part(COEF, None, None, None), 4
        )
        found = method.estimates and method.estimates(fitted.model)
        return found and (found, *checked_parameters(found, 3, 3))

    if method.estimates is None or (first := fit(200, "logit")) is None:
        return False
    link = first[0].link
    found, coef, cutpoints = fit(LARGE, link or "logit")
    shown = f"the slopes are {coef.round(2).tolist()} where the truth is {COEF.tolist()}"
    size = np.linalg.norm(coef * SCALE, axis=1) / np.linalg.norm(COEF * SCALE)
    cosine = (coef * SCALE) @ (COEF * SCALE) / (size * np.sum((COEF * SCALE) ** 2))
    if (cosine < -0.9).any():
        raise InvalidOutput(f"wrong sign: {shown}; the model is F(cutpoint - x @ coef)")
    if not (cosine > 0.97).all():
        raise InvalidOutput(f"wrong direction or column scale: {shown}")
    if link and not (np.abs(np.log(size)) < 0.2).all():
        raise InvalidOutput(f"wrong scale for a {link} link: {shown}")
    if cutpoints is not None:
        # Without a link only the order and the rough places can be expected.
        miss = np.abs((cutpoints - coef @ CENTRE) / size - (CUTPOINTS - COEF @ CENTRE))
        if not (np.diff(cutpoints / size) > 0).all() or miss.max() > (0.3 if link else 1.5):
            raise InvalidOutput(
                f"the cutpoints are {cutpoints.round(2).tolist()} where the truth is "
                f"{CUTPOINTS.tolist()}"
            )
    if link and found.coef_se is not None:
        reference = CumulativeBinary(link=link) if len(coef) > 1 else CumulativeLink(link)
        ratio = np.ravel(found.coef_se) / reference.fit(*_data(LARGE, link)).coef_se_.ravel()
        if (np.abs(np.log(ratio)) > np.log(2)).any():
            raise InvalidOutput(f"coef_se is {ratio.round(2).tolist()} times maximum likelihood's")
    return True


def direction(metric: Metric, params: Params) -> bool:
    y = _data(300)[1]
    right, wrong = (
        float(metric.score(Predictions(y, guess, 4, 0.8 * np.eye(4)[guess] + 0.05, np.eye(4)[y])))
        for guess in (y, 3 - y)
    )
    if (wrong - right) * (1 if metric.greater_is_better else -1) > 0:
        raise InvalidOutput(
            f"right answers score {right:.3g} and wrong ones {wrong:.3g}, "
            f"but greater_is_better is {metric.greater_is_better}"
        )
    return True


CHECKS = (predictions, two_classes, absent_class, determinism, inputs_unchanged, estimates)
METRIC_CHECKS = (direction,)
