"""NumPy twins of the indexing primitives."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tenferro_xp._backends.cpu import memory
from tenferro_xp._backends.cpu.backend import HostBuffer, convert
from tenferro_xp._core.backend import HostArray
from tenferro_xp._core.catalog import indexing
from tenferro_xp._core.form import Form
from tenferro_xp._core.op import Op


def _arange(form: Form, start: HostArray, step: HostArray) -> HostArray:
    values = np.arange(form.result.size, dtype=form.dtypes[0])
    if step != 1:
        values *= step
    if start != 0 or not step > 0:
        values += start
    return values


def _overlay(form: Form, *pieces: HostArray) -> HostArray:
    result = HostBuffer(memory.allocate(form.result.nbytes)).view(form.result)
    for piece, (start, shape) in zip(pieces, form.params, strict=True):
        result[tuple(slice(at, at + n) for at, n in zip(start, shape, strict=True))] = piece
    return result


def _selection(
    form: Form, buffer: HostBuffer, indices: tuple[HostArray, ...]
) -> tuple[HostArray, tuple[HostArray, ...]]:
    """Return an array and the index that picks the form's elements from it."""
    layout = form.operands[0]
    assert layout is not None
    # Trailing axes along which no index changes are copied as whole slices.
    lead = max((k + 1 for x in indices for k, step in enumerate(x.strides) if step), default=0)
    stepped = [k for k in range(lead) if layout.strides[k]]
    axes = [*stepped, *range(lead, layout.ndim)]
    extents, strides = zip(*form.params, strict=True)
    array = buffer.view(
        layout.view(
            (*extents, *[layout.shape[k] for k in axes]),
            (*strides, *[layout.strides[k] for k in axes]),
            layout.offset,
        )
    )
    grid = np.indices(layout.shape[:lead], sparse=True) if stepped else ()
    first: Any = (..., *[0] * (layout.ndim - lead))
    return array, (*[x[first] for x in indices], *[grid[k] for k in stepped])


def _gather(form: Form, buffer: HostBuffer, *indices: HostArray) -> Any:
    array, index = _selection(form, buffer, indices)
    return array[index]


def _write(form: Form, buffer: HostBuffer, value: HostArray, *indices: HostArray) -> None:
    array, index = _selection(form, buffer, indices)
    # NumPy 2.1 would read an index that it has already overwritten.
    index = tuple([np.array(x) if np.may_share_memory(x, array) else x for x in index])
    array[index] = convert(value, array.dtype)


def _combine(
    ufunc: np.ufunc, form: Form, buffer: HostBuffer, value: HostArray, *indices: HostArray
) -> None:
    ufunc.at(*_selection(form, buffer, indices), value)


TWINS: dict[Op, Callable[..., Any]] = {
    indexing.ARANGE: _arange,
    indexing.OVERLAY: _overlay,
    indexing.GATHER: _gather,
    indexing.WRITE: _write,
    indexing.WRITE_MAX: partial(_combine, np.maximum),
    indexing.WRITE_ADD: partial(_combine, np.add),
}
