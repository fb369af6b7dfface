"""The methods that run on the kernel."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import ordbench
from ordbench import CumulativeBinary, CumulativeLink, Method, OneVsRest, StackedBias
from ordbench.plugins.likelihood import with_inference


class NewtonLogit(CumulativeLink):
    """Maximum likelihood by Newton-Raphson: logistic regression, or its cumulative form.

    On two classes it is `NewtonLogistic`, whose `threshold` it takes.
    """

    def __init__(
        self,
        link: str = "logit",
        *,
        nonparallel: Any = None,
        scale: Any = None,
        firth: bool = False,
        alpha: float | str = 0.0,
        l1_ratio: float = 0.0,
        cov_type: str = "model",
        threshold: float = 0.5,
        tol: float = 1e-8,
        max_iter: int = 100,
        order: Any = None,
        decision: str = "mode",
        standard_errors: bool = True,
    ) -> None:
        super().__init__(
            link,
            nonparallel=nonparallel,
            scale=scale,
            firth=firth,
            alpha=alpha,
            l1_ratio=l1_ratio,
            cov_type=cov_type,
            tol=tol,
            max_iter=max_iter,
            order=order,
            decision=decision,
            standard_errors=standard_errors,
        )
        self.threshold = threshold

    def predict(self, X: Any, offset: Any = None) -> Any:
        if len(self.classes_) == 2:
            return self.order_.take(1 - self.predict_cumulative(X, offset)[:, 0] >= self.threshold)
        if self.threshold != 0.5:
            raise ordbench.Skip("threshold applies to two classes only")
        return super().predict(X, offset)


@ordbench.hookimpl
def ordbench_methods() -> Iterator[Method]:
    yield Method("ovr", OneVsRest, linear=True)
    yield Method("cumulative-binary", CumulativeBinary, CumulativeBinary.estimates, linear=True)
    yield Method("stacked-bias", StackedBias, StackedBias.estimates, linear=True)
    yield with_inference(Method("newton-logistic", NewtonLogit, NewtonLogit.estimates, linear=True))
    yield with_inference(
        Method(
            "cumulative-link",
            partial(CumulativeLink, link="probit"),
            CumulativeLink.estimates,
            description="The cumulative link model, with a probit link unless another is given.",
            linear=True,
        )
    )
