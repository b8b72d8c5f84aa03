"""The supported dtypes, how they promote, and how Python scalars join them."""

import math
import struct
from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]
Scalar: TypeAlias = bool | int | float | complex

BOOL = np.dtype("bool")
INT8 = np.dtype("int8")
INT16 = np.dtype("int16")
INT32 = np.dtype("int32")
INT64 = np.dtype("int64")
UINT8 = np.dtype("uint8")
UINT16 = np.dtype("uint16")
UINT32 = np.dtype("uint32")
UINT64 = np.dtype("uint64")
FLOAT16 = np.dtype("float16")
FLOAT32 = np.dtype("float32")
FLOAT64 = np.dtype("float64")
COMPLEX64 = np.dtype("complex64")
COMPLEX128 = np.dtype("complex128")

INTEGERS: tuple[DType, ...] = (INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64)
STANDARD: tuple[DType, ...] = (BOOL, *INTEGERS, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128)

SCALAR_DEFAULTS: dict[type, DType] = {bool: BOOL, int: INT64, float: FLOAT64, complex: COMPLEX128}
INTEGER_RANGES = {d: (int(np.iinfo(d).min), int(np.iinfo(d).max)) for d in INTEGERS}

_PACKERS = {FLOAT16: struct.Struct("=e"), FLOAT32: struct.Struct("=f")}
_SUPPORTED = {dtype: dtype for dtype in (*STANDARD, FLOAT16)}


def as_dtype(name: str, spec: Any) -> DType:
    """Return the native dtype that ``spec`` (a dtype, a type or a name) stands for."""
    try:
        dtype = np.dtype(spec)
    except TypeError:
        raise TypeError(f"{name}: {spec!r} is not a dtype") from None
    found = _SUPPORTED.get(dtype if dtype.isnative else dtype.newbyteorder())
    if found is None or spec is None:
        raise TypeError(f"{name}: dtype {spec if spec is None else dtype} is not supported")
    return found


def scalar_dtype(value: Any) -> DType:
    """Return the dtype of an array made from a Python scalar."""
    return UINT64 if type(value) is int and 2**63 <= value < 2**64 else SCALAR_DEFAULTS[type(value)]


def promote(*operands: DType | type) -> DType:
    """Return the common dtype. Python's scalar types are weak: they give their kind alone."""
    return _SUPPORTED[np.result_type(*(x() if isinstance(x, type) else x for x in operands))]


def to_floating(dtype: DType) -> DType:
    """Return the floating dtype in which functions such as ``sin`` compute ``dtype``."""
    return dtype if dtype.kind in "fc" else promote(dtype, FLOAT32)


def to_complex(dtype: DType) -> DType:
    return promote(dtype, COMPLEX64)


def to_real(dtype: DType) -> DType:
    return np.finfo(dtype).dtype if dtype.kind == "c" else dtype


def to_accumulator(dtype: DType) -> DType:
    """Return the default dtype of a sum or product of ``dtype``."""
    return INT64 if dtype.kind in "bi" else UINT64 if dtype.kind == "u" else dtype


def convert_scalar(name: str, value: Any, dtype: DType) -> Scalar:
    """Return the Python scalar that ``value`` becomes in ``dtype``; refuse one that cannot fit."""
    kind = dtype.kind
    if kind == "b":
        return bool(value)
    if kind != "c" and isinstance(value, complex):
        raise TypeError(f"{name}: cannot convert the complex value {value} to {dtype}")
    try:
        number: Any = (
            int(value) if kind in "iu" else float(value) if kind == "f" else complex(value)
        )
    except (OverflowError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from None
    if kind in "iu":
        low, high = INTEGER_RANGES[dtype]
        if not low <= number <= high:
            raise OverflowError(f"{name}: {value} is out of bounds for {dtype}")
        return int(number)
    if kind == "c":
        part = FLOAT32 if dtype == COMPLEX64 else FLOAT64
        return complex(_rounded(number.real, part), _rounded(number.imag, part))
    return _rounded(number, dtype)


def _rounded(value: float, dtype: DType) -> float:
    if dtype == FLOAT64:
        return value
    try:
        rounded: float = _PACKERS[dtype].unpack(_PACKERS[dtype].pack(value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)
    return rounded
