"""Forms for elementwise operations and reductions, worked out once for each set of layouts."""

import math
from collections.abc import Sequence

from tenferro_xp._core import dtypes
from tenferro_xp._core.catalog.elementwise import COMPARISONS, COPY, WHERE
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.form import Form, make_form
from tenferro_xp._core.layout import (
    Layout,
    Shape,
    broadcast_shapes,
    c_strides,
    contiguous,
    inverse,
    memoize,
    memory_order,
)
from tenferro_xp._core.op import Op

# An array's layout, or the type of a Python scalar.
Operand = Layout | type


def check_one_device(name: str, operands: Sequence[object]) -> None:
    placed = [(k, x.backend) for k, x in enumerate(operands, 1) if isinstance(x, Layout)]
    first, backend = placed[0]
    for k, other in placed:
        if other is not backend:
            where = str(other.device)
            if where == str(backend.device):
                where = f"another runtime of {where}"
            raise ValueError(
                f"{name}: x{first} is on {backend.device} and x{k} is on {where}; "
                "move one with .to_device()"
            )


def compute_dtypes(op: Op, operands: Sequence[Operand]) -> tuple[DType, ...]:
    """Return what each operand is cast to, then the dtype of the result."""
    given = [x.dtype if isinstance(x, Layout) else x for x in operands]
    if op is WHERE:
        common, result = op.policy.resolve(op.name, *given[1:])
        return dtypes.BOOL, common, common, result
    common, result = op.policy.resolve(op.name, *given)
    kinds = [x.dtype.kind for x in operands if isinstance(x, Layout)]
    if op in COMPARISONS and common.kind == "f" and sorted(kinds) == ["i", "u"]:
        return *[dtypes.INT64 if kind == "i" else dtypes.UINT64 for kind in kinds], result
    return *[common] * len(operands), result


@memoize
def elementwise(op: Op, *operands: Operand) -> tuple[Form, Layout]:
    """Return the form of an elementwise operation and the layout of its result."""
    check_one_device(op.name, operands)
    types = compute_dtypes(op, operands)
    shape = broadcast_shapes(op.name, *[x.shape for x in operands if isinstance(x, Layout)])
    layouts = [x.broadcast(shape) if isinstance(x, Layout) else None for x in operands]
    return _in_order(op, layouts, types, memory_order(*filter(None, layouts)))


@memoize
def copy(layout: Layout, dtype: DType, order: str) -> tuple[Form, Layout]:
    """Return the form of a cast or copy whose result has the order "C" or "K"."""
    axes = memory_order(layout) if order == "K" else range(layout.ndim)
    return _in_order(COPY, [layout], (dtype, dtype), axes)


def _in_order(
    op: Op, layouts: Sequence[Layout | None], types: tuple[DType, ...], order: Sequence[int]
) -> tuple[Form, Layout]:
    operands = tuple(x and x.permute(order) for x in layouts)
    first = next(filter(None, operands))
    result = contiguous(first.shape, types[-1], first.backend)
    return make_form(op, operands, types, (result,), ()), result.permute(inverse(order))


@memoize
def reduction(
    op: Op, layout: Layout, axes: Shape, dtype: DType, keepdims: bool
) -> tuple[Form, Layout] | None:
    """Return the form of a reduction that computes in ``dtype``, and the layout of its result.

    None if a result has fewer than two elements to reduce.
    """
    shape = layout.shape
    if math.prod([shape[k] for k in axes]) < 2:
        return None
    order = [k for k in memory_order(layout) if shape[k] != 1]
    kept = [k for k in order if k not in axes]
    result_dtype = dtypes.INT64 if op.arity == 2 else dtype
    result = contiguous(tuple(shape[k] for k in kept), result_dtype, layout.backend)
    position = c_strides(tuple(n if k in axes else 1 for k, n in enumerate(shape)))
    params = (tuple(k in axes for k in order), tuple(position[k] for k in order))
    if dtype == dtypes.FLOAT16:
        dtype = dtypes.FLOAT32
    types = (dtype, result_dtype if op.arity == 2 else dtype)
    form = make_form(op, (layout.permute(order),), types, (result,), params)
    strides = dict(zip(kept, result.strides, strict=True))
    shown = [k for k in range(layout.ndim) if keepdims or k not in axes]
    extents = [1 if k in axes else shape[k] for k in shown]
    return form, result.view(extents, [strides.get(k, 0) for k in shown], 0)


def scan(op: Op, operand: Layout, dtype: DType) -> Form:
    """Return the form of a scan along the last axis, which is the fastest."""
    operand = operand.permute([k for k, extent in enumerate(operand.shape) if extent != 1])
    reduced = (False,) * (operand.ndim - 1) + (True,)
    result = contiguous(operand.shape, dtype, operand.backend)
    return make_form(op, (operand,), (dtype, dtype), (result,), (reduced, None))
