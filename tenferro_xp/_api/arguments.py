"""Turning what callers pass into arrays, axes and shapes, or into an error that names the cause."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from tenferro_xp._array import Array
from tenferro_xp._core.dtypes import SCALAR_DEFAULTS, Scalar
from tenferro_xp._core.layout import Shape

HOST_DATA = (np.ndarray, np.generic, list, tuple, range, bool, int, float, complex)
_READY = {Array, *SCALAR_DEFAULTS}


def as_array(name: str, x: Any, like: Array | None = None) -> Array:
    """Return ``x`` as an array. Host data goes to the device of ``like``, or to the default one."""
    if isinstance(x, Array):
        return x
    if not isinstance(x, HOST_DATA):
        raise TypeError(f"{name}: expected an array, not {type(x).__name__}; use asarray() first")
    from tenferro_xp._api.conversion import asarray

    return asarray(x, device=None if like is None else like.device)


def as_arrays(name: str, values: Iterable[Any]) -> list[Array]:
    """Return the values as arrays, placing host data beside the first array among them."""
    values = list(values)
    like = next((x for x in values if isinstance(x, Array)), None)
    return [as_array(name, x, like) for x in values]


def as_operands(name: str, values: Iterable[Any]) -> list[Array | Scalar]:
    """Like `as_arrays`, but Python scalars stay, unless there is nothing else."""
    operands = list(values)
    kinds = set(map(type, operands))
    if Array in kinds and kinds <= _READY:
        return operands
    operands = [_plain_scalar(x) for x in operands]
    others = [k for k, x in enumerate(operands) if type(x) not in SCALAR_DEFAULTS] or [0]
    for k, array in zip(others, as_arrays(name, [operands[k] for k in others]), strict=True):
        operands[k] = array
    return operands


def _plain_scalar(x: Any) -> Any:
    """Strip a subclass such as IntEnum. NumPy's scalars have a dtype, and count as arrays."""
    if isinstance(x, int | float | complex) and not isinstance(x, np.generic):
        return next(kind(x) for kind in SCALAR_DEFAULTS if isinstance(x, kind))
    return x


def as_int(name: str, what: str, value: Any) -> int:
    try:
        # As in NumPy, True may be a count; as an axis or an extent it is a misplaced flag.
        if value.__class__ is not bool or not what.endswith(("axis", "extent")):
            return operator.index(value)
    except TypeError:
        pass
    raise TypeError(f"{name}: {what} must be an integer, not {value!r}")


def as_ints(name: str, what: str, values: Any) -> tuple[int, ...]:
    """Return one integer or several as a tuple."""
    if values.__class__ is int:
        return (values,)
    if isinstance(values, tuple | list | range) or getattr(values, "ndim", False):
        return tuple([n if n.__class__ is int else as_int(name, what, n) for n in values])
    return (as_int(name, what, values),)


def as_shape(name: str, shape: Any) -> Shape:
    extents = as_ints(name, "an extent", shape)
    if extents and min(extents) < 0:
        raise ValueError(f"{name}: shape {extents} has a negative extent")
    return extents


def as_axis(name: str, axis: Any, ndim: int) -> int:
    """Return ``axis`` counted from the front."""
    index: int = axis if axis.__class__ is int else as_int(name, "axis", axis)
    if not -ndim <= index < ndim:
        raise np.exceptions.AxisError(index, ndim, name)
    return index % ndim


def as_axes(name: str, axis: Any, ndim: int) -> tuple[int, ...]:
    """Return distinct axes counted from the front, in the order given. None is all of them."""
    if axis is None:
        return tuple(range(ndim))
    if axis.__class__ is int:
        return (as_axis(name, axis, ndim),)
    axes = tuple([as_axis(name, k, ndim) for k in as_ints(name, "axis", axis)])
    if len(set(axes)) != len(axes):
        raise ValueError(f"{name}: axis {axis} names an axis twice")
    return axes
