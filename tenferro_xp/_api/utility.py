"""`all`, `any` and `diff`."""

from typing import Any

from tenferro_xp._api.arguments import as_array, as_axis, as_int
from tenferro_xp._api.joining import concat
from tenferro_xp._api.manipulation import broadcast_to, narrow
from tenferro_xp._api.primitives import binary, copy
from tenferro_xp._api.reduction import reduce
from tenferro_xp._api.replay import replayed
from tenferro_xp._array import Array, Axes
from tenferro_xp._core.catalog.elementwise import NOT_EQUAL, SUBTRACT
from tenferro_xp._core.catalog.reductions import ALL, ANY
from tenferro_xp._core.dtypes import BOOL


def all(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return whether every element over ``axis`` is nonzero. True if there is none."""
    return reduce(ALL, x, axis, keepdims)


def any(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """Return whether some element over ``axis`` is nonzero. False if there is none."""
    return reduce(ANY, x, axis, keepdims)


def diff(
    x: Array,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    """Return the ``n``-th forward difference along ``axis``, after joining on the given ends."""
    x, n = as_array("diff", x), as_int("diff", "n", n)
    axis = as_axis("diff", axis, x.ndim)
    if n < 0:
        raise ValueError(f"diff: n must not be negative, but is {n}")
    if prepend is not None or append is not None:
        x = concat([*_end(prepend, x, axis), x, *_end(append, x, axis)], axis=axis)
    return _differences(x, axis, n)


@replayed
def _differences(x: Array, axis: int, n: int) -> Array:
    length = x.shape[axis]
    if not 0 < n < length:
        return copy(narrow(x, axis, 0, max(length - n, 0)))
    op = NOT_EQUAL if x.dtype is BOOL else SUBTRACT
    for count in range(length - 1, length - 1 - n, -1):
        x = binary(op, narrow(x, axis, 1, count), narrow(x, axis, 0, count))
    return x


def _end(value: Any, x: Array, axis: int) -> list[Array]:
    if value is None:
        return []
    end = as_array("diff", value, x)
    return [end if end.ndim else broadcast_to(end, (*x.shape[:axis], 1, *x.shape[axis + 1 :]))]
