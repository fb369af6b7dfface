from collections.abc import Sequence

from ordbench._arrays import Array, Floats

LINKS: tuple[str, ...]

class Rows:
    X: Array
    ranks: Array
    weights: Floats | None
    n: int
    p: int
    n_classes: int
    def __init__(
        self, X: Array, ranks: Array, n_classes: int, weights: Floats | None = None
    ) -> None: ...
    @property
    def units(self) -> tuple[Floats, Floats]: ...

class Newton:
    n_iter: int
    def __init__(
        self,
        rows: Rows,
        target: Sequence[int],
        link: str,
        stacked: bool = False,
        alpha: float = 0,
        penalize_cutpoints: bool = False,
    ) -> None: ...
    def fit(
        self,
        tol: float,
        max_iter: int,
        start: tuple[Floats, Floats] | None = None,
        finite: bool = False,
        standard_errors: bool = True,
    ) -> str: ...
    def update(self, coef: Floats, cutpoints: Floats) -> bool: ...
    def derivatives(self, theta: Floats) -> tuple[float, Floats, Floats]: ...
    def estimates(self) -> tuple[Floats, Floats]: ...
    def standard_errors(self) -> tuple[Floats, Floats]: ...
    @property
    def loglik(self) -> float: ...
    @property
    def penalised_loglik(self) -> float: ...
    @property
    def dropped(self) -> list[int]: ...

def instruction_sets() -> list[str]: ...
def sum_is_finite(values: Array) -> bool: ...
def predict(
    X: Array, coef: Floats, cutpoints: Floats, link: str, against_rest: bool = False
) -> Floats | None: ...
def difference(cumulative: Floats) -> Floats | None: ...
def decide(probabilities: Floats, median: bool) -> Array: ...
def rank_integers(y: Array) -> tuple[Array, Array] | None: ...
