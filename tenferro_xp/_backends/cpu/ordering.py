"""NumPy twins of the scans, sorts, searches, compactions and counts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tenferro_xp._backends.cpu import memory
from tenferro_xp._core.backend import HostArray
from tenferro_xp._core.catalog import ordering
from tenferro_xp._core.form import Form
from tenferro_xp._core.op import Op


def _scan(ufunc: np.ufunc, form: Form, x: HostArray) -> HostArray:
    (axis,), dtype = form.params, form.result.dtype
    result = memory.allocate(form.result.nbytes).view(dtype).reshape(form.result.shape)
    initial, rest = np.split(result, [result.shape[axis] - x.shape[axis]], axis)
    initial[...] = ufunc.identity
    ufunc.accumulate(x if dtype.kind == "c" else x.real, axis, dtype, rest)
    return result


def _reversed(x: HostArray) -> HostArray:
    """Return values whose ascending order is the descending order of ``x``, with NaN still last."""
    return -x if x.dtype.kind in "fc" else ~x


def _sort(form: Form, x: HostArray) -> HostArray:
    axis, descending, stable = form.params
    keys = _reversed(x) if descending else x
    # NumPy's unstable sort is many times as fast, and only zeros and NaNs can show the difference.
    result = np.sort(keys, axis, stable=stable and x.dtype.kind == "c")
    if stable and x.dtype.kind == "f":
        before, after = np.moveaxis(keys, axis, -1), np.moveaxis(result, axis, -1)
        if (zeros := before == 0).any():
            after[after == 0] = before[zeros]
        if np.isnan(after[..., -1]).any():
            after[np.isnan(after)] = before[np.isnan(before)]
    return _reversed(result) if descending else result


def _argsort(form: Form, x: HostArray) -> HostArray:
    axis, descending, stable = form.params
    return np.argsort(_reversed(x) if descending else x, axis, stable=stable)


def _tally(form: Form, mask: HostArray) -> HostArray:
    (piece,), flat = form.params, mask.reshape(-1)
    return np.array([np.count_nonzero(flat[k : k + piece]) for k in range(0, flat.size, piece)])


def _selected(form: Form, selections: tuple[HostArray, ...], tally: HostArray | None) -> Any:
    if tally is not None:
        return selections if len(selections) > 1 else selections[0]
    room = form.result.size - len(selections[0])
    return *[np.pad(values, (0, room)) for values in selections], len(selections[0])


def _compress(form: Form, mask: HostArray, x: HostArray, tally: HostArray | None = None) -> Any:
    return _selected(form, (x[mask],), tally)


def _nonzero(form: Form, mask: HostArray, tally: HostArray | None = None) -> Any:
    return _selected(form, np.nonzero(mask), tally)


def _bincount(form: Form, x: HostArray, weights: HostArray | None = None) -> HostArray:
    counts = np.zeros(form.result.shape, form.result.dtype)
    bins = counts.shape[-1]
    found = np.bincount(x.reshape(-1).astype(np.intp, copy=False), weights, bins)
    counts.reshape(-1)[:bins] = found
    return counts


TWINS: dict[Op, Callable[..., Any]] = {
    ordering.CUMULATIVE_SUM: partial(_scan, np.add),
    ordering.CUMULATIVE_PROD: partial(_scan, np.multiply),
    ordering.SORT: _sort,
    ordering.ARGSORT: _argsort,
    ordering.SEARCHSORTED: lambda form, table, queries: table.searchsorted(queries, *form.params),
    ordering.ISIN: lambda form, table, queries: np.isin(queries, table),
    ordering.TALLY: _tally,
    ordering.COMPRESS: _compress,
    ordering.NONZERO: _nonzero,
    ordering.BINCOUNT: _bincount,
    ordering.HISTOGRAM: lambda form, x, edges: np.histogram(x, edges)[0],
    ordering.BINSUM: _bincount,
}
