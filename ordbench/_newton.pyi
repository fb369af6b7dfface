from collections.abc import Sequence

from ordbench._arrays import Array, Floats, Matrix

LINKS: tuple[str, ...]

class Rows:
    X: Matrix
    ranks: Array
    weights: Floats | None
    offset: Floats | None
    n: int
    p: int
    n_classes: int
    n_nonparallel: int
    n_scale: int
    @property
    def units(self) -> tuple[Floats, Floats]: ...
    @property
    def constant_columns(self) -> Array: ...
    @property
    def has_sample(self) -> bool: ...

def make_rows(
    X: Matrix,
    ranks: Array,
    n_classes: int,
    weights: Floats | None = None,
    offset: Floats | None = None,
    n_nonparallel: int = 0,
    n_scale: int = 0,
) -> Rows: ...

class Penalty:
    alpha: float
    def __init__(self, alpha: float = 0, spread: Floats | None = None) -> None: ...

class ElasticNet(Penalty):
    def __init__(self, alpha: float, l1_ratio: float, spread: Floats | None = None) -> None: ...

class CoupledPenalty(Penalty):
    def __init__(self, alpha: float, among: Floats, spread: Floats | None = None) -> None: ...

class ContrastPenalty(Penalty):
    def __init__(
        self,
        alpha: float,
        ends: Array,
        index: Array,
        weights: Floats,
        cutpoint: Array,
        keeps_constants: bool,
    ) -> None: ...

class Model:
    def __init__(
        self,
        rows: Rows,
        target: Sequence[int],
        family: str,
        link: str,
        penalty: Penalty | None = None,
        hessian_free: bool = False,
        gradient_tol: float = 0,
    ) -> None: ...
    def fit(
        self,
        tol: float,
        max_iter: int,
        start: tuple[Floats, Floats] | None = None,
        finite: bool = False,
        standard_errors: bool = True,
    ) -> str: ...
    def approach(
        self, tol: float, max_iter: int, start: tuple[Floats, Floats] | None = None
    ) -> bool: ...
    def confirmed(self, most_steps: int) -> bool: ...
    def refit(self, tol: float, max_iter: int) -> str: ...
    def fit_holding(
        self, held: Sequence[int], slopes: Floats, cutpoints: Floats, tol: float, max_iter: int
    ) -> str: ...
    def place(self, slopes: Floats, cutpoints: Floats) -> None: ...
    def drop_aliased(self) -> int: ...
    def update(self, slopes: Floats, cutpoints: Floats) -> bool: ...
    def derivatives(self, theta: Floats) -> tuple[float, Floats, Floats]: ...
    def scores(self) -> Floats: ...
    def estimates(self) -> tuple[Floats, Floats]: ...
    def standard_errors(self, plain: bool = False) -> tuple[Floats, Floats]: ...
    def factors(
        self,
    ) -> tuple[tuple[int, int, int, int], bytes, bytes, tuple[bytes, int] | None]: ...
    @property
    def trace(self) -> bytes: ...
    @property
    def n_iter(self) -> int: ...
    @property
    def last_step(self) -> float: ...
    @property
    def smallest_pivot(self) -> float: ...
    @property
    def loglik(self) -> float: ...
    @property
    def penalised_loglik(self) -> float: ...
    @property
    def dropped(self) -> list[int]: ...

def hessian_cost(rows: Rows, m: int, family: str, link: str) -> float: ...
def instruction_sets() -> list[str]: ...
def sum_is_finite(values: Array) -> bool: ...
def predict(
    X: Array,
    coef: Floats,
    cutpoints: Floats,
    link: str,
    family: str = "cumulative",
    offset: Floats | None = None,
    scale: Floats | None = None,
) -> Floats | None: ...
def difference(cumulative: Floats) -> Floats | None: ...
def decide(probabilities: Floats, median: bool) -> Array: ...
def rank_integers(y: Array) -> tuple[Array, Array] | None: ...
