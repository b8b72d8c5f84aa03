"""NumPy twins of the elementwise primitives, corrected where the standard differs from NumPy.

A twin that is not a ufunc returns a new array.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tenferro_xp._core.backend import HostArray
from tenferro_xp._core.catalog import elementwise as ops
from tenferro_xp._core.op import Op


def _acosh(x: HostArray) -> Any:
    result = np.asarray(np.acosh(x))
    if x.dtype.kind == "c":  # Some builds of NumPy give NaN here.
        result.imag[(x.real == 0) & np.isnan(x.imag)] = np.pi / 2
    return result


def _expm1(x: HostArray) -> Any:
    result = np.asarray(np.expm1(x))
    if x.dtype.kind == "c":
        special = ~np.isfinite(result) | np.isinf(x.real) | (x == 0)
        result[special] = np.exp(x[special]) - 1
    return result


def _log1p(x: HostArray) -> Any:
    if x.dtype.kind != "c":
        return np.log1p(x)
    # NumPy rounds 1 + x first, which loses the real part of a small result.
    a, b, result = x.real, x.imag, np.empty(x.shape, x.dtype)
    excess = a * (2 + a) + b * b
    result.real, result.imag = np.log1p(excess) / 2, np.arctan2(b, 1 + a)
    far = ~((excess > -0.5) & (excess < np.inf))
    result.real[far] = np.log(x[far] + 1).real
    return result


def _tanh(x: HostArray) -> Any:
    result = np.asarray(np.tanh(x))
    if x.dtype.kind == "c":
        np.copysign(0, x.imag, out=result.imag, where=np.isinf(x.real))
    return result


def _sign(x: HostArray) -> Any:
    result = np.asarray(np.sign(x))
    if x.dtype.kind == "c":
        result[np.isnan(x)] = complex(np.nan, np.nan)
    return result


def _floor_divide(x1: HostArray, x2: HostArray) -> Any:
    result = np.asarray(np.floor_divide(x1, x2))
    if result.dtype.kind == "f":
        np.divide(x1, x2, out=result, where=np.isinf(x1) | np.isinf(x2))
    return result


def _nextafter(x1: HostArray, x2: HostArray) -> Any:
    result = np.asarray(np.nextafter(x1, x2))
    if result.dtype == np.float16:
        np.copyto(result, x2, where=x1 == x2)
    return result


def _pow(x1: HostArray, x2: HostArray) -> Any:
    result = np.asarray(np.sqrt(x1) if x2.ndim == 0 and x2 == 0.5 else np.power(x1, x2))
    # For an exponent of 0.5 that repeats, NumPy takes sqrt, which is wrong at -0 and -inf.
    if result.dtype.kind == "f" and (x2.size == 1 or 0 in x2.strides):
        halves = x2[tuple(slice(None if step else 1) for step in x2.strides)] == 0.5
        if halves.any() and not x1.min(initial=1) > 0:
            np.abs(x1, out=result, where=halves & ((x1 == 0) | np.isinf(x1)))
    return result


def _fixed_power(exponent: float) -> Callable[[HostArray], Any]:
    return lambda x: _pow(x, np.array(exponent, x.dtype))


def _rsqrt(x: HostArray) -> Any:
    root = np.asarray(np.sqrt(x))
    return np.reciprocal(root, out=root)


# NumPy has the standard's names for these.
_UFUNCS = (
    *(ops.ADD, ops.SUBTRACT, ops.MULTIPLY, ops.DIVIDE, ops.REMAINDER, ops.RECIPROCAL),
    *(ops.POSITIVE, ops.NEGATIVE, ops.ABS, ops.CONJ, ops.COPYSIGN, ops.SIGNBIT),
    *(ops.SQUARE, ops.SQRT, ops.HYPOT, ops.EXP, ops.LOG, ops.LOG2, ops.LOG10, ops.LOGADDEXP),
    *(ops.SIN, ops.COS, ops.TAN, ops.ASIN, ops.ACOS, ops.ATAN, ops.ATAN2),
    *(ops.SINH, ops.COSH, ops.ASINH, ops.ATANH),
    *(ops.CEIL, ops.FLOOR, ops.TRUNC, ops.ISFINITE, ops.ISINF, ops.ISNAN),
    *(*ops.COMPARISONS, ops.MAXIMUM, ops.MINIMUM),
    *(ops.BITWISE_AND, ops.BITWISE_OR, ops.BITWISE_XOR, ops.BITWISE_INVERT),
    *(ops.BITWISE_LEFT_SHIFT, ops.BITWISE_RIGHT_SHIFT),
    *(ops.LOGICAL_AND, ops.LOGICAL_OR, ops.LOGICAL_XOR, ops.LOGICAL_NOT),
)

TWINS: dict[Op, Callable[..., Any]] = {
    **{op: getattr(np, op.name) for op in _UFUNCS},
    **{op: _fixed_power(exponent) for exponent, op in ops.FIXED_POWERS.items()},
    ops.COPY: np.array,
    ops.WHERE: np.where,
    ops.CLIP: np.clip,
    ops.ACOSH: _acosh,
    ops.EXPM1: _expm1,
    ops.FLOOR_DIVIDE: _floor_divide,
    ops.IMAG_PART: lambda x: np.array(x.imag),
    ops.LOG1P: _log1p,
    ops.NEXTAFTER: _nextafter,
    ops.POW: _pow,
    ops.REAL_PART: lambda x: np.array(x.real),
    ops.ROUND: lambda x: np.rint(x) if x.dtype.kind in "fc" else np.array(x),
    ops.RSQRT: _rsqrt,
    ops.SIGN: _sign,
    ops.TANH: _tanh,
    ops.WHOLE_POWER: np.power,
}
