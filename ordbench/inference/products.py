"""Finds the columns that are products of others: interactions, squares and higher powers."""

from collections.abc import Iterator, Sequence

import numpy as np

from ordbench._arrays import Floats, Matrix
from ordbench.estimators.matrices import column, dense, scaled_rows

TOLERANCE = 1e-6  # a product may have been rounded to single precision, or in a file
FEWEST_ROWS = 10  # in fewer, a column may be a product by chance

Products = dict[int, tuple[int, int]]  # each product's factors, which come before it if products


def find_products(X: Matrix, names: Sequence[str]) -> Products:
    """Find them by their values. A name such as "age:dose" settles it even for one row."""
    # A product's sum over the rows, with any weights, is an entry of this Gram matrix.
    weights = np.random.default_rng(0).uniform(1, 2, X.shape[0])
    gram, sums, sizes = dense(scaled_rows(X, weights).T @ X), weights @ X, weights @ abs(X)
    order = gram.argsort(axis=None)
    entries = gram.ravel()[order]
    places = {name: j for j, name in enumerate(names)}

    def candidates(j: int) -> Iterator[tuple[int, int]]:
        name = names[j]
        for i, sign in enumerate(name):
            if sign in ":*" and name[:i] in places and name[i + 1 :] in places:
                yield places[name[:i]], places[name[i + 1 :]]
        if X.shape[0] >= FEWEST_ROWS and sizes[j]:
            low, high = entries.searchsorted(sums[j] + TOLERANCE * sizes[j] * np.array([-1, 1]))
            for a, b in sorted(divmod(at, len(sums)) for at in order[low:high].tolist()):
                if not (_equal(column(X, j), column(X, a)) or _equal(column(X, j), column(X, b))):
                    yield a, b

    found: Products = {}
    for j in reversed(range(X.shape[1])):  # with signs, each of three is the others' product
        for a, b in candidates(j):
            if j not in _ancestry(found, a) + _ancestry(found, b) and _equal(
                column(X, j), column(X, a) * column(X, b)
            ):
                found[j] = a, b
                break
    return dict(sorted(found.items(), key=lambda item: len(_ancestry(found, item[0]))))


def _equal(a: Floats, b: Floats) -> bool:
    return bool(np.abs(a - b).max() <= TOLERANCE * np.abs(a).max())


def _ancestry(products: Products, j: int) -> list[int]:
    """List a column, its factors, and theirs."""
    return [j, *(each for factor in products.get(j, ()) for each in _ancestry(products, factor))]
