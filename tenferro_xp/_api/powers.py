"""The choice, made at the call, of the cheapest primitive that computes a power."""

from typing import Any

from tenferro_xp._api.arguments import as_operands
from tenferro_xp._api.indexing import least_if_negative
from tenferro_xp._api.primitives import cast, describe, known_value
from tenferro_xp._array import Array
from tenferro_xp._core.catalog import elementwise as ops
from tenferro_xp._core.op import Op
from tenferro_xp._graph import rules

# Up to this exponent, compensated products take fewer instructions than exp and log do.
MAX_WHOLE_POWER = 32

_EXACT: dict[complex, Op] = {1: ops.POSITIVE, 2: ops.SQUARE}
_BY_KIND: dict[str, dict[Any, Op]] = {
    "i": _EXACT,
    "u": _EXACT,
    "f": {**_EXACT, -1: ops.RECIPROCAL} | dict(ops.FIXED_POWERS.items()),
    "c": {**_EXACT, 0.5: ops.SQRT},
}


def pow_primitive(x1: Any, x2: Any) -> tuple[Op, tuple[Any, ...]]:
    """Return a primitive and operands that give ``x1 ** x2``, with its dtype and shape."""
    given: Any = x2.__class__
    if x1.__class__ is Array and (given is int or given is float):
        if x1._layout.dtype.kind == "f" and (op := _BY_KIND["f"].get(x2)):
            return op, (x1,)
        _, layout = rules.elementwise(ops.POW, x1._layout, given)
        exponent = x2
    else:
        x1, x2 = as_operands("pow", (x1, x2))
        _, layout = rules.elementwise(ops.POW, *describe((x1, x2)))
        exponent = known_value(x2) if isinstance(x2, Array) else x2
    kind = layout.dtype.kind
    if kind == "i" and layout.size:
        _refuse_negative(x2)
    if exponent is not None and x1.__class__ is Array and x1._layout.shape == layout.shape:
        if op := _BY_KIND[kind].get(exponent):
            return op, (cast(x1, layout.dtype),)
        if kind == "f" and 0 < abs(exponent) <= MAX_WHOLE_POWER and exponent % 1 == 0:
            return ops.WHOLE_POWER, (cast(x1, layout.dtype), float(exponent))
    return ops.POW, (x1, x2)


def _refuse_negative(exponent: Any) -> None:
    if isinstance(exponent, Array):
        exponent = least_if_negative(exponent) if exponent.dtype.kind == "i" else 0
    if exponent < 0:
        raise ValueError(
            f"pow: integers cannot be raised to the negative power {exponent}; use a floating base"
        )
