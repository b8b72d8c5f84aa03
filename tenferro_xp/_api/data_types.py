"""Casts, and questions about dtypes."""

import functools
from typing import Any, NamedTuple

import numpy as np

from tenferro_xp._api import primitives
from tenferro_xp._api.arguments import as_array
from tenferro_xp._array import Array
from tenferro_xp._backends import Device, resolve
from tenferro_xp._core.dtypes import INTEGER_RANGES, SCALAR_DEFAULTS, DType, as_dtype, promote
from tenferro_xp._core.layout import Layout, memoize, strided

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}

_promote = memoize(promote)


class FloatInfo(NamedTuple):
    """The limits of a floating dtype, as Python scalars. Those after ``dtype`` are NumPy's."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType
    tiny: float
    smallest_subnormal: float
    epsneg: float
    resolution: float
    precision: int
    nmant: int
    minexp: int
    maxexp: int


class IntegerInfo(NamedTuple):
    """The limits of an integer dtype."""

    bits: int
    max: int
    min: int
    dtype: DType


def astype(
    x: Array, dtype: DType, /, *, copy: bool = True, device: Device | str | None = None
) -> Array:
    """Return ``x`` cast to ``dtype``; with ``copy=False``, ``x`` itself if nothing changes.

    A complex array does not cast to a real dtype: take its `real` or `abs` first.
    """
    x, dtype = as_array("astype", x), as_dtype("astype", dtype)
    source = x._layout
    if source.dtype.kind == "c" and dtype.kind in "iuf":
        raise TypeError(
            f"astype: {source.dtype} to {dtype} would drop the imaginary part; take real(x) first"
        )
    if device is not None and resolve(device) is not source.backend:
        return primitives.cast(x, dtype).to_device(device)
    return primitives.copy(x, dtype) if copy or dtype is not source.dtype else x


def reinterpret(x: Array, dtype: Any) -> Array:
    """Return a view of the bytes of ``x`` as ``dtype``. The last axis absorbs a change of width."""
    return primitives.view(x, _reinterpreted(x._layout, as_dtype("view", dtype)))


@memoize
def _reinterpreted(layout: Layout, dtype: DType) -> Layout:
    old, new = layout.dtype.itemsize, dtype.itemsize
    shape, strides, offset = layout.shape, layout.strides, layout.offset
    if old != new:
        problem = f"view: cannot read {layout.dtype} of shape {shape} as {dtype}"
        if not shape or (layout.size and shape[-1] > 1 and strides[-1] != 1):
            raise ValueError(f"{problem}, for lack of a contiguous last axis")
        if any(n * old % new for n in (shape[-1], offset, *strides[:-1])):
            raise ValueError(f"{problem}: each row must start and end on a multiple of {new} bytes")
        shape = (*shape[:-1], shape[-1] * old // new)
        strides = (*[stride * old // new for stride in strides[:-1]], 1)
        offset = offset * old // new
    return strided(shape, strides, offset, dtype, layout.backend, layout.writable)


def _dtype_of(name: str, x: Any) -> DType:
    if isinstance(x, Array):
        return x._layout.dtype
    return as_dtype(name, x.dtype if isinstance(x, np.ndarray | np.generic) else x)


def can_cast(from_: DType | Array, to: DType, /) -> bool:
    """Return whether ``from_`` promotes to ``to``."""
    target = as_dtype("can_cast", to)
    return _promote(_dtype_of("can_cast", from_), target) is target


def finfo(type: DType | Array, /) -> FloatInfo:
    """Return the limits of a floating dtype; for a complex one, those of its components."""
    return _float_info(_dtype_of("finfo", type))


@functools.cache
def _float_info(dtype: DType) -> FloatInfo:
    if dtype.kind not in "fc":
        raise ValueError(f"finfo: {dtype} is not a floating dtype; see iinfo")
    limits = np.finfo(dtype)
    fields: list[Any] = [getattr(limits, name) for name in FloatInfo._fields]
    return FloatInfo._make(x.item() if isinstance(x, np.generic) else x for x in fields)


def iinfo(type: DType | Array, /) -> IntegerInfo:
    """Return the limits of an integer dtype."""
    dtype = _dtype_of("iinfo", type)
    if dtype.kind not in "iu":
        raise ValueError(f"iinfo: {dtype} is not an integer dtype; see finfo")
    low, high = INTEGER_RANGES[dtype]
    return IntegerInfo(8 * dtype.itemsize, high, low, dtype)


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Return whether ``dtype`` is ``kind``, or any in a tuple of them.

    A kind is a dtype or one of "bool", "signed integer", "unsigned integer", "integral",
    "real floating", "complex floating" and "numeric".
    """
    if not isinstance(dtype, np.dtype):
        if not isinstance(dtype, type):
            raise TypeError(f"isdtype: {dtype!r} is not a dtype")
        dtype = np.dtype(dtype)
    if isinstance(kind, str):
        if kind not in _KINDS:
            raise ValueError(f"isdtype: kind {kind!r} is not one of {tuple(_KINDS)}")
        return dtype.kind in _KINDS[kind]
    if isinstance(kind, tuple):
        return True in [isdtype(dtype, one) for one in kind]
    return dtype == as_dtype("isdtype", kind)


def result_type(*arrays_and_dtypes: Array | complex | DType) -> DType:
    """Return the dtype to which the arguments promote. Python scalars give their kind alone."""
    if not arrays_and_dtypes:
        raise ValueError("result_type: at least one array or dtype is needed")
    operands = [
        type(x) if type(x) in SCALAR_DEFAULTS else _dtype_of("result_type", x)
        for x in arrays_and_dtypes
    ]
    return _promote(*(operands if len(operands) < 4 else dict.fromkeys(operands)))
