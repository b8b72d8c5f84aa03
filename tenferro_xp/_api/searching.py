"""Finding and choosing elements, with results whose shape is known at the call."""

from typing import Any

from tenferro_xp._api.arguments import as_array, as_axes, as_int
from tenferro_xp._api.primitives import apply, cast, emit, plain_scalar, with_bounds
from tenferro_xp._api.reduction import reduce
from tenferro_xp._array import Array, Axes
from tenferro_xp._core.catalog.elementwise import WHERE
from tenferro_xp._core.catalog.reductions import ARGMAX, ARGMIN, SUM
from tenferro_xp._core.dtypes import BOOL
from tenferro_xp._core.op import Op
from tenferro_xp._graph import rules


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the index of the first greatest element or first NaN; by default, a flat index."""
    return _find(ARGMAX, x, axis, keepdims)


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the index of the first least element or first NaN; by default, a flat index."""
    return _find(ARGMIN, x, axis, keepdims)


def _find(op: Op, x: Array, axis: int | None, keepdims: bool) -> Array:
    x = as_array(op.name, x)
    if axis is not None and axis.__class__ is not int:
        axis = as_int(op.name, "axis", axis)
    found, layout = reduce(op, x, axis, keepdims), x._layout
    return with_bounds(found, 0, (layout.size if axis is None else layout.shape[axis]) - 1)


def count_nonzero(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return how many elements over ``axis`` are not zero. NaN counts."""
    x = as_array("count_nonzero", x)
    if axis is not None:
        axis = as_axes("count_nonzero", axis, x._layout.ndim)
    return reduce(SUM, cast(x, BOOL), axis, keepdims)


def where(condition: Array, x1: Array | complex, x2: Array | complex, /) -> Array:
    """Return ``x1`` where ``condition`` is true and ``x2`` elsewhere. All three broadcast."""
    first, second = _describe(x1), _describe(x2)
    if condition.__class__ is Array and first is not None and second is not None:
        form, layout = rules.elementwise(WHERE, condition._layout, first, second)
        a = x1 if x1.__class__ is Array else plain_scalar(x1, layout.dtype)
        b = x2 if x2.__class__ is Array else plain_scalar(x2, layout.dtype)
        if a is not None and b is not None:
            return emit(form, (condition, a, b), layout)
    return apply(WHERE, condition, x1, x2)


def _describe(x: Any) -> Any:
    """Return an operand as `rules.elementwise` takes it, or None if it needs converting."""
    kind = x.__class__
    return x._layout if kind is Array else kind if kind is float or kind is int else None
