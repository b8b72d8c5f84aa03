"""Copies between arrays and host memory."""

import time
from typing import Any, Literal

import numpy as np

from tenferro_xp._api.primitives import copy, fill, known_value, with_bounds, wrap
from tenferro_xp._array import Array
from tenferro_xp._core import events
from tenferro_xp._core.backend import Backend, HostArray
from tenferro_xp._core.dtypes import BOOL, UINT8, as_dtype
from tenferro_xp._core.layout import Layout, contiguous, inverse, memoize, memory_order
from tenferro_xp._graph.evaluate import evaluate, note_allocation
from tenferro_xp._graph.node import stored

# Finding the range of this many integers costs the host less than a later read from the device.
MAX_SURVEYED = 1 << 16


def from_host(host: HostArray, backend: Backend) -> Array:
    """Return a copy of a NumPy array, of any layout and byte order, in the same memory order."""
    dtype = as_dtype("asarray", host.dtype)
    if host.size == 1 and backend.defers and host == host:
        return fill(host.shape, host.item(), dtype, backend)
    if dtype is BOOL and backend.defers:
        # Kernels take a bool to be 0 or 1. NumPy lets any other byte be true, and Pillow's are 255.
        if host.size > MAX_SURVEYED:
            return copy(from_host(host.view(UINT8), backend), BOOL)
        host = host.view(UINT8).astype(BOOL)
    order = list(range(host.ndim))
    if not host.flags.c_contiguous:
        order.sort(key=lambda axis: -abs(host.strides[axis]) or -np.inf)
    host = np.require(host.transpose(order), dtype, ["C", "A", "E"])
    layout = contiguous(host.shape, dtype, backend)
    note_allocation(layout.nbytes)
    began = time.perf_counter()
    array = wrap(stored(backend.upload(host), layout), layout.permute(inverse(order)))
    _report("upload", layout, began)
    if dtype.kind in "iu" and 0 < host.size <= MAX_SURVEYED and backend.defers:
        with_bounds(array, int(host.min()), int(host.max()))
    return array


def read_scalar(x: Array) -> Any:
    """Return the only element of ``x`` as a Python scalar."""
    value = known_value(x) if x._storage.bounds else None
    return to_host(x, "host read").item() if value is None else value


def to_host(x: Array, kind: Literal["download", "host read"] = "download") -> HostArray:
    """Return a new NumPy array with the values of ``x``, in the same memory order."""
    dense = _in_memory_order(x._layout)
    node = x._storage.node
    # Of a pending array, only the part that is read is computed.
    if dense is None or (node.inputs and x._layout.nbytes < node.form.result.nbytes):
        del node
        return to_host(copy(x), kind)
    layout, axes = dense
    evaluate(node)
    began = time.perf_counter()
    host = layout.backend.download(node.buffer, layout)
    _report(kind, layout, began)
    return host if axes is None else host.transpose(axes)


@memoize
def _in_memory_order(layout: Layout) -> tuple[Layout, list[int] | None] | None:
    """Return the contiguous permutation of a layout and the axes that undo it, if it has one."""
    if layout.contiguous:
        return layout, None
    order = memory_order(layout)
    return (layout.permute(order), inverse(order)) if layout.is_dense() else None


def _report(kind: Literal["upload", "download", "host read"], layout: Layout, began: float) -> None:
    if events.listeners and layout.backend.defers:
        seconds = time.perf_counter() - began
        events.report(
            events.Event(kind, f"{layout.dtype}{layout.shape}", layout.nbytes, lambda: seconds)
        )
