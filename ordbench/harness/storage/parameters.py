"""Gathers a cell's packed estimates into one table of named parameters."""

import numpy as np

from ordbench import status
from ordbench._arrays import Array, Floats
from ordbench.harness.storage import codec
from ordbench.status import REASONS
from ordbench.stored import Parameters

# Under separation, some libraries give what diverged a huge standard error, not a missing one.
INFLATED = 20  # times the parameter's median error in the fits that ended well
HUGE_ERROR = 100  # where there are no such fits


def read_parameters(
    packed: dict[str, tuple[list[int], bytearray]], statuses: Array
) -> tuple[Parameters | None, Floats | None]:
    """Give the parameters and the direction errors. `packed` has each layout's fits and bytes."""
    if not packed:
        return None, None
    places: dict[str, int] = {}
    blocks, direction = [], None
    for text, (fits, data) in packed.items():
        layout = codec.parse_layout(text)
        fields, moments = codec.unpack_estimates(layout, data)
        if layout.has_direction:
            direction = np.full((len(statuses), 2), np.nan) if direction is None else direction
            direction[fits] = _direction(layout, fields, moments)
        names = [*codec.parameter_places(*layout[:3]), *layout.estimands]
        across = np.array([places.setdefault(name, len(places)) for name in names], np.intp)
        blocks.append((layout, np.array(fits), across, fields))

    table = np.full((len(codec.FIELDS), len(statuses), len(places)), np.nan)
    stated = np.zeros(table.shape[1:], bool)
    for layout, rows, across, fields in blocks:
        table[np.ix_(np.arange(layout.n_fields), rows, across)] = fields
        modelled = across[: layout.n_slopes + layout.n_cutpoints]
        stated[np.ix_(rows, modelled)] = layout.missing_stated
        if not layout.same_model:
            table[0][np.ix_(rows, modelled)] = np.nan
    truth, estimate, se, codes, low, high, p = table
    missing = _missing(np.nan_to_num(codes).astype(np.int8), stated, table, statuses)
    estimate[missing == REASONS.index(status.ALIASED)] = np.nan
    names_array = np.array(list(places), object)
    return Parameters(names_array, truth, estimate, se, low, high, p, missing), direction


def _missing(codes: Array, stated: Array, table: Floats, statuses: Array) -> Array:
    """Add the reasons that follow from the numbers, and from how each fit ended."""
    _, estimate, se, _, low, high, p = table
    has_se, separated = ~np.isnan(se), (statuses == status.SEPARATED)[:, None]
    limit = np.full(se.shape[1], float(HUGE_ERROR))
    if (~stated & separated & has_se).any():
        usual = se[statuses == status.OK]
        known = ~np.isnan(usual).all(axis=0)
        limit[known] = INFLATED * np.nanmedian(usual[:, known], axis=0) if known.any() else 0
    own_answer = np.isfinite(low + high) & ~has_se | np.isnan(estimate) & ~np.isnan(p)
    for reason, applies in [
        (status.NOT_REPORTED, np.isnan(estimate) & np.isnan(p)),
        (status.NOT_CONVERGED, (statuses == status.NOT_CONVERGED)[:, None]),
        (status.DIVERGED, np.isinf(estimate)),
        (status.ALIASED, ~stated & (estimate == 0) & ~has_se & has_se.any(axis=0) & np.isnan(p)),
        (status.DIVERGED, ~stated & separated & ~(se <= limit) & ~own_answer),
    ]:
        codes[(codes == 0) & applies] = REASONS.index(reason)
    return codes


def _direction(layout: codec.Layout, fields: Floats, moments: Floats) -> Floats:
    """Give each fit's angle in degrees, and the mean squared error of its scaled cutpoints."""
    slopes = fields[:2, :, : layout.n_slopes].reshape(2, -1, layout.slope_rows, layout.n_features)
    true_cuts, cuts = fields[:2, :, layout.n_slopes :][..., : layout.n_cutpoints]
    centre, spread, true_centre, true_spread = moments
    with np.errstate(all="ignore"):
        a, b = slopes / np.linalg.norm(slopes, axis=3, keepdims=True)
        # Unlike the arc cosine of a dot product, this is accurate near zero.
        angles = 2 * np.arctan2(np.linalg.norm(a - b, axis=2), np.linalg.norm(a + b, axis=2))
        squares = np.full(len(angles), np.nan)
        if layout.n_cutpoints:
            gaps = (cuts - centre) / spread - (true_cuts - true_centre) / true_spread
            squares = _mean_of_known(gaps**2)
        return np.column_stack([np.degrees(_mean_of_known(angles)), squares])


def _mean_of_known(values: Floats) -> Floats:
    return np.nansum(values, axis=1) / (~np.isnan(values)).sum(axis=1)
