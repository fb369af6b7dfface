"""Repeated stratified splits, and the encoding learnt on each training split."""

import warnings

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from ordbench._arrays import Array, Floats
from ordbench.data.table import Table
from ordbench.exceptions import Skip


def split_rows(table: Table, test_fraction: float, n: int, seed: int) -> tuple[Array, Array]:
    """Give training and test rows. For one seed, smaller training sets nest in larger."""
    rng = np.random.default_rng(seed)
    whole = table.training_rows(test_fraction)
    if table.splits:
        train, test = table.splits[seed]
    elif table.groups is None:
        train, test = np.split(stratified_order(table.y, rng), [whole])
    else:
        sizes = np.bincount(table.groups)
        order = stratified_order((np.bincount(table.groups, table.y) / sizes).round(), rng)
        n_groups = np.abs(sizes[order].cumsum()[:-1] - whole).argmin() + 1
        trains = np.isin(table.groups, order[:n_groups])
        train, test = np.flatnonzero(trains), np.flatnonzero(~trains)
    if n < whole:
        train = train[stratified_order(table.y[train], rng)[:n]]
    return (train if table.splits else rng.permutation(train)), test


def stratified_order(y: Array, rng: np.random.Generator) -> Array:
    """Shuffle so that every prefix has each class in proportion, and at least once.

    scikit-learn's stratified splitters refuse a class with one row, and do not nest.
    """
    shuffled = rng.permutation(len(y))
    by_class = shuffled[np.argsort(y[shuffled].astype(np.int16), kind="stable")]
    counts = np.bincount(y.astype(np.intp))
    within = np.arange(len(y)) - np.repeat(counts.cumsum() - counts, counts)
    position = (within + np.repeat(rng.random(len(counts)), counts)) / np.repeat(counts, counts)
    return by_class[np.argsort(position - (within == 0), kind="stable")]


def encode(table: Table, train: Array, test: Array) -> tuple[Floats, Floats, list[str]]:
    """Impute, scale and one-hot encode, learning from the training rows alone.

    Give the training rows, the test rows and the names of their columns.
    """
    parts, names = [], list(table.number_names)
    if table.numbers.shape[1]:
        seen, held_out = table.numbers[train], table.numbers[test]
        gaps = np.isnan(seen).any(axis=0) | np.isnan(held_out).any(axis=0)
        if gaps.any():
            imputer = SimpleImputer(strategy="median", keep_empty_features=True)
            seen[:, gaps] = imputer.fit_transform(seen[:, gaps])
            held_out[:, gaps] = imputer.transform(held_out[:, gaps])
        scaler = StandardScaler(copy=False)
        parts.append((scaler.fit_transform(seen), scaler.transform(held_out)))
    if table.codes.shape[1]:
        # The commonest category is the reference, and stands in for any unseen one.
        seen = table.codes[train]
        commonest = [np.bincount(column + 1).argmax() - 1 for column in seen.T]
        encoder = OneHotEncoder(drop=commonest, handle_unknown="ignore", sparse_output=False)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Found unknown categories")
            parts.append((encoder.fit_transform(seen), encoder.transform(table.codes[test])))
        for named, codes, dropped in zip(
            table.code_names, encoder.categories_, commonest, strict=True
        ):
            names += [named[code] for code in codes if code != dropped]
    X_train, X_test = parts[0] if len(parts) == 1 else map(np.hstack, zip(*parts, strict=True))
    if not names:
        raise Skip("every feature is constant in the training rows")
    return X_train, X_test, names
