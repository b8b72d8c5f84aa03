"""The one way to reduce an array, for every function that does."""

import math
from typing import Any

from tenferro_xp._api.arguments import as_array, as_axes, as_ints
from tenferro_xp._api.primitives import binary, cast, copy, fill, view
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.elementwise import ADD, NOT_EQUAL
from tenferro_xp._core.catalog.reductions import ALL, ANY, ARGMAX, ARGMIN, MAX, MIN, PROD, SUM
from tenferro_xp._core.dtypes import BOOL, INT64, DType, as_dtype, to_accumulator
from tenferro_xp._core.form import Form
from tenferro_xp._core.layout import Layout, Shape, memoize
from tenferro_xp._core.op import Op
from tenferro_xp._graph import rules
from tenferro_xp._graph.record import record

_new = object.__new__

_IDENTITIES = {SUM: 0, PROD: 1, ANY: False, ALL: True}
_ON_BOOLEANS = {SUM: ANY, MAX: ANY, PROD: ALL, MIN: ALL}


def reduce(op: Op, x: Any, axis: Any, keepdims: bool, dtype: Any = None) -> Array:
    """Reduce ``x`` over ``axis`` in ``dtype``, which by default is the standard's for ``op``."""
    if x.__class__ is not Array:
        x = as_array(op.name, x)
    if axis is not None and axis.__class__ is not int:
        axis = as_ints(op.name, "axis", axis)
    plan = _plan(op, x._layout, axis, keepdims, dtype)
    if plan is None:
        return _reduce_nothing(op, x, axis, keepdims, dtype)
    array = _new(Array)
    form, array._layout = plan
    node = x._storage.node
    array._storage = record(form, (node,), node.depth)
    return array


def extent(layout: Layout, axes: Shape) -> int:
    """Return how many elements are reduced into each result."""
    return math.prod([layout.shape[k] for k in axes])


def _compute_dtype(op: Op, layout: Layout, dtype: Any) -> DType:
    if dtype is not None:
        return as_dtype(op.name, dtype)
    if op in (SUM, PROD):
        return to_accumulator(layout.dtype)
    return BOOL if op in (ALL, ANY) else layout.dtype


@memoize
def _plan(
    op: Op, layout: Layout, axis: Any, keepdims: bool, dtype: Any
) -> tuple[Form, Layout] | None:
    axes, dtype = as_axes(op.name, axis, layout.ndim), _compute_dtype(op, layout, dtype)
    if not layout.size:
        return None
    op = _ON_BOOLEANS.get(op, op) if dtype is BOOL else op
    return rules.reduction(op, layout, tuple(sorted(axes)), dtype, bool(keepdims))


def _reduce_nothing(op: Op, x: Array, axis: Any, keepdims: bool, dtype: Any) -> Array:
    """Reduce where no two elements meet: the array is empty, or each result has one element."""
    layout = x._layout
    axes, dtype = as_axes(op.name, axis, layout.ndim), _compute_dtype(op, layout, dtype)
    if op not in _IDENTITIES and not extent(layout, axes):
        raise ValueError(f"{op.name}: an array of shape {layout.shape} has no elements to compare")
    shown = [k for k in range(layout.ndim) if keepdims or k not in axes]
    finds = op in (ARGMAX, ARGMIN)
    if finds or not layout.size:
        shape = tuple(1 if k in axes else layout.shape[k] for k in shown)
        return fill(shape, _IDENTITIES.get(op, 0), INT64 if finds else dtype, layout.backend)
    x = view(x, layout.permute(shown))
    if op is SUM and dtype.kind in "fc":
        return binary(ADD, cast(x, dtype), 0)  # A sum starts from 0, so it is never -0.0.
    # Unlike a cast, a comparison of a value that the host knows is answered on the host.
    return binary(NOT_EQUAL, x, False) if dtype is BOOL else copy(x, dtype)
