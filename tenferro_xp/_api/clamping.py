"""The dtype rules of `clip`, and what the host can tell of its result."""

from typing import Any

from tenferro_xp._api.arguments import as_array, as_operands
from tenferro_xp._api.primitives import (
    apply,
    binary,
    cast,
    copy,
    emit,
    known_bounds,
    plain_scalar,
    with_bounds,
)
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.elementwise import CLIP, MAXIMUM, MINIMUM
from tenferro_xp._core.dtypes import INTEGER_RANGES, DType
from tenferro_xp._graph import rules

_NUMBERS = (float, int)


def clamp(x: Any, low: Any, high: Any) -> Array:
    """Return ``minimum(maximum(x, low), high)``, where a limit of None is absent."""
    x = as_array("clip", x)
    if low.__class__ in _NUMBERS and high.__class__ in _NUMBERS and x._layout.dtype.kind == "f":
        # The common call, spelled out because `apply` costs several times as much.
        form, layout = rules.elementwise(CLIP, x._layout, float, float)
        limits = plain_scalar(low, layout.dtype), plain_scalar(high, layout.dtype)
        if None not in limits:
            return emit(form, (x, *limits), layout)
    low, high = _as_limit(x, low), _as_limit(x, high)
    if low is not None and high is not None:
        result = apply(CLIP, x, low, high)
    elif low is None and high is None:
        result = copy(x)
    else:
        op, limit = (MINIMUM, high) if low is None else (MAXIMUM, low)
        if isinstance(limit, Array):
            rules.elementwise(CLIP, x._layout, limit._layout)  # So that an error names clip.
        result = binary(op, x, limit)
    dtype = result._layout.dtype
    if dtype.kind in "iu":
        ends = _range(x, dtype)
        for pick, limit in ((max, low), (min, high)):
            if limit is not None:
                ends = tuple(map(pick, ends, _range(limit, dtype)))
        with_bounds(result, *ends)
    return result


def _as_limit(x: Array, limit: Any) -> Any:
    """Return a limit that does not widen ``x``, unless it is of a higher kind."""
    dtype = x._layout.dtype
    if limit is not None and limit.__class__ not in _NUMBERS:
        limit = as_operands("clip", (x, limit))[1]
    kind = limit.dtype.kind if isinstance(limit, Array) else None
    if dtype.kind == "c" or kind == "c" or isinstance(limit, complex):
        raise TypeError("clip: not defined for complex numbers, which have no order")
    if kind is None:
        if limit.__class__ is int and dtype.kind in "iu":
            least, greatest = INTEGER_RANGES[dtype]
            return min(max(limit, least), greatest)
    elif dtype.kind == "f":
        return cast(limit, dtype)
    elif dtype.kind in "iu" and kind in "iu" and limit.dtype != dtype:
        return cast(clamp(limit, *INTEGER_RANGES[dtype]), dtype)
    return limit


def _range(x: Any, dtype: DType) -> tuple[int, ...]:
    low, high = (known_bounds(x) or INTEGER_RANGES[dtype]) if isinstance(x, Array) else (x, x)
    return int(low), int(high)
