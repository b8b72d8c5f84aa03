"""Assignment to a whole view, and in-place operators."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tenferro_xp._api.arguments import as_operands
from tenferro_xp._api.primitives import describe, plain_scalar
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.elementwise import COPY
from tenferro_xp._core.dtypes import FLOAT64, SCALAR_DEFAULTS, DType, Scalar, convert_scalar
from tenferro_xp._core.layout import Layout, Shape, memoize_exact
from tenferro_xp._core.op import Op
from tenferro_xp._graph import rules, writes

_SELF_TYPED = (float, int, complex, np.ndarray, np.generic)


def assign(target: Array, value: Any) -> None:
    """Do ``target[...] = value``."""
    if value.__class__ is not Array:
        if isinstance(value, np.number) and target.dtype.kind == "i":
            value = value.item()  # Here, NumPy refuses even its own scalars if they do not fit.
        return write(COPY, target, [as_value(target, value)])
    storage, layout = target._storage, target._layout
    _, plan = _plan(COPY, storage.node.form.result, layout, value._layout)
    # `x[key] += y` ends by assigning the view to itself.
    if plan and not (value._storage is storage and value._layout.same_elements(layout)):
        writes.write(storage, plan, (value._storage,))


def update(op: Op, target: Array, operand: Any) -> Array:
    """Do ``target = op(target, operand)`` in place, and return ``target``."""
    storage, layout, kind = target._storage, target._layout, operand.__class__
    if kind is Array:
        _, plan = _plan(op, storage.node.form.result, layout, layout, operand._layout)
        operand = operand._storage
    elif kind in SCALAR_DEFAULTS:
        types, plan = _plan(op, storage.node.form.result, layout, layout, kind)
        operand = as_input(op, operand, types[1])
    elif kind is np.float64 and layout.dtype is FLOAT64:
        return update(op, target, float(operand))
    else:
        return update(op, target, as_operands(op.name, [target, operand])[1])
    if plan:
        writes.write(storage, plan, (storage, operand))
    return target


def write(op: Op, target: Array, operands: Sequence[Array | Scalar]) -> None:
    """Store the result of an elementwise operation in ``target``."""
    storage = target._storage
    described: list[Any] = describe(operands)
    types, plan = _plan(op, storage.node.form.result, target._layout, *described)
    inputs = [
        x._storage if isinstance(x, Array) else as_input(op, x, dtype)
        for x, dtype in zip(operands, types, strict=False)
    ]
    if plan:
        writes.write(storage, plan, inputs)


def as_input(op: Op, value: Scalar, dtype: DType) -> Scalar:
    if value.__class__ is float and (plain := plain_scalar(value, dtype)) is not None:
        return plain  # type: ignore[no-any-return]
    return convert_scalar("setitem" if op is COPY else op.name, value, dtype)


def as_value(target: Array, value: Any) -> Array | Scalar:
    """Return what is assigned to ``target`` as an array or a Python scalar."""
    if isinstance(value, Array):
        return value
    if isinstance(value, _SELF_TYPED):
        return as_operands("setitem", [target, value])[1]
    from tenferro_xp._api.conversion import asarray

    # The numbers of a sequence are converted as single ones would be.
    return asarray(value, dtype=target.dtype, device=target.device)


def check_writable(name: str, target: Layout) -> None:
    if not target.writable:
        raise ValueError(
            f"{name}: the array is read-only, as a broadcast view or a read-only import is; "
            "write to asarray(x, copy=True)"
        )


def check_assignable(target: Layout, value: Layout) -> None:
    rules.check_one_device("setitem", [target, value])
    if value.dtype.kind == "c" and target.dtype.kind in "iuf":
        raise TypeError(
            f"setitem: cannot assign {value.dtype} to {target.dtype}; take real() first"
        )


def stretch(name: str, value: Layout, shape: Shape, spare_axes: bool = True) -> Layout:
    """Broadcast a value to the shape that is written. Assignment may drop leading axes of 1."""
    extra = value.ndim - len(shape)
    fits = extra <= 0 or (spare_axes and all(extent == 1 for extent in value.shape[:extra]))
    if not fits or any(
        a not in (1, b) for a, b in zip(value.shape[::-1], shape[::-1], strict=False)
    ):
        raise ValueError(
            f"{name}: shape {value.shape} does not broadcast to the shape {shape} that is written"
        )
    return value.permute(range(max(extra, 0), value.ndim)).broadcast(shape)


@memoize_exact
def _plan(
    op: Op, whole: Layout, target: Layout, *operands: rules.Operand
) -> tuple[tuple[DType, ...], writes.Write | None]:
    name = "setitem" if op is COPY else op.name
    check_writable(name, target)
    if op is COPY:
        types: tuple[DType, ...] = (target.dtype, target.dtype)
        if isinstance(operands[0], Layout):
            check_assignable(target, operands[0])
    else:
        rules.check_one_device(name, operands if target in operands else (target, *operands))
        types = rules.compute_dtypes(op, operands)
        if not np.can_cast(types[-1], target.dtype, "same_kind"):
            raise TypeError(f"{name}: cannot cast a {types[-1]} result to {target.dtype} in place")
    layouts = [
        stretch(name, x, target.shape, op is COPY) if isinstance(x, Layout) else None
        for x in operands
    ]
    if not target.size:
        return types, None
    return types, writes.plan_write(op, types, whole, target, tuple(layouts))
