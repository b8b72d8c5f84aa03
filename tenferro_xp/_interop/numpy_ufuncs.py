"""NumPy's ufuncs and their methods, as calls to our functions."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import tenferro_xp as xp
from tenferro_xp._api.arguments import as_array, as_arrays, as_operands
from tenferro_xp._array import Array
from tenferro_xp._interop.numpy_methods import check_cast, deliver, unsupported

# The ufuncs that the standard lacks or names differently. The others are found by name.
_OTHERS: dict[np.ufunc, Callable[..., Any]] = {
    np.absolute: lambda x: xp.abs(x),
    np.arccos: lambda x: xp.acos(x),
    np.arccosh: lambda x: xp.acosh(x),
    np.arcsin: lambda x: xp.asin(x),
    np.arcsinh: lambda x: xp.asinh(x),
    np.arctan: lambda x: xp.atan(x),
    np.arctan2: lambda y, x: xp.atan2(y, x),
    np.arctanh: lambda x: xp.atanh(x),
    np.conjugate: lambda x: xp.conj(x),
    np.deg2rad: lambda x: _floating(x) * (math.pi / 180),
    np.degrees: lambda x: _floating(x) * (180 / math.pi),
    np.divmod: lambda a, b: (xp.floor_divide(a, b), xp.remainder(a, b)),
    np.exp2: lambda x: xp.pow(2.0, _floating(x)),
    np.fabs: lambda x: xp.abs(_floating(x)),
    np.fmax: lambda a, b: xp.where(xp.greater_equal(a, b) | (b != b), a, b),
    np.fmin: lambda a, b: xp.where(xp.less_equal(a, b) | (b != b), a, b),
    np.invert: lambda x: xp.bitwise_invert(x),
    np.left_shift: lambda a, b: xp.bitwise_left_shift(a, b),
    np.power: lambda a, b: xp.pow(a, b),
    np.rad2deg: lambda x: _floating(x) * (180 / math.pi),
    np.radians: lambda x: _floating(x) * (math.pi / 180),
    np.right_shift: lambda a, b: xp.bitwise_right_shift(a, b),
    np.rint: lambda x: xp.round(_floating(x)),
}

_REDUCTIONS: dict[np.ufunc, str] = {
    np.add: "sum",
    np.multiply: "prod",
    np.maximum: "max",
    np.minimum: "min",
    np.logical_and: "all",
    np.logical_or: "any",
}
_SCANS: dict[np.ufunc, str] = {np.add: "cumulative_sum", np.multiply: "cumulative_prod"}
UNSET: Any = np._NoValue  # NumPy's default for an argument where None means something.


def _floating(x: Array) -> Array:
    return x if x.dtype.kind in "fc" else xp.astype(x, xp.result_type(x, xp.float32))


def call(ufunc: np.ufunc, method: str, inputs: Any, kwargs: dict[str, Any]) -> Any:
    name = ufunc.__name__
    outs, casting = kwargs.pop("out", None), kwargs.pop("casting", "same_kind")
    if method == "reduce" and ufunc in _REDUCTIONS:
        result, casting = reduce(ufunc, *inputs, **{"axis": 0, **kwargs}), "unsafe"
    elif method == "accumulate" and ufunc in _SCANS:
        result, casting = getattr(xp, _SCANS[ufunc])(*inputs, **{"axis": 0, **kwargs}), "unsafe"
    elif method in ("__call__", "outer"):
        if method == "outer":
            a, b = as_arrays(name, inputs)
            inputs = xp.reshape(a, a.shape + (1,) * b.ndim), b
        if not kwargs and outs is None:
            return _function(ufunc)(*inputs)
        return _elementwise(ufunc, inputs, outs or (None,) * ufunc.nout, casting, kwargs)
    else:
        raise unsupported(f"{name}.{method}")
    return deliver(name, result, outs and outs[0], casting)


def _function(ufunc: np.ufunc) -> Callable[..., Any]:
    name = ufunc.__name__
    function = _OTHERS.get(ufunc)
    if function is None and getattr(np, name, None) is ufunc:
        function = getattr(xp, name, None)
    if getattr(sys.modules.get("scipy.special._ufuncs"), name, None) is ufunc:
        function = getattr(xp.special, name, None)
    if function is None:
        raise unsupported(f"the ufunc {name}")
    return function


def _elementwise(
    ufunc: np.ufunc, inputs: Any, outs: Any, casting: str, kwargs: dict[str, Any]
) -> Any:
    name, function = ufunc.__name__, _function(ufunc)
    mask, dtype = kwargs.pop("where", True), kwargs.pop("dtype", None)
    kwargs.pop("subok", None)
    if kwargs.pop("order", "K") != "K" or set(kwargs) - {"axis"}:
        raise unsupported(f"{name} with these keywords")
    like = next(x for x in (*inputs, *outs, mask) if isinstance(x, Array))
    operands = as_operands(name, (*inputs, like))[:-1]
    if not any(isinstance(x, Array) for x in operands):
        operands[0] = as_array(name, operands[0], like)
    # The dtype is that of the result, so for a predicate it says nothing of the operands.
    if dtype is not None and np.dtype(dtype).kind != "b" and ufunc is not np.absolute:
        for x in operands:
            if isinstance(x, Array):
                check_cast(name, x.dtype, np.dtype(dtype), casting)
        operands = [x.astype(dtype, copy=False) if isinstance(x, Array) else x for x in operands]
    results = function(*operands, **kwargs)
    delivered = []
    for result, out in zip(results if ufunc.nout > 1 else [results], outs, strict=True):
        if dtype is not None:
            result = result.astype(dtype, casting=casting, copy=False)
        if out is not None and ufunc.signature is None:
            result = xp.broadcast_to(result, out.shape)
        if out is not None and mask is not True:
            check_cast(name, result.dtype, out.dtype, casting)
            result = xp.where(mask, xp.asarray(result, dtype=out.dtype), out)
        delivered.append(deliver(name, result, out, casting))
    return tuple(delivered) if ufunc.nout > 1 else delivered[0]


def reduce(
    ufunc: np.ufunc,
    x: Any,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    initial: Any = UNSET,
    where: Any = True,
) -> Array:
    """Return ``ufunc.reduce(x, ...)``."""
    name, options = _REDUCTIONS[ufunc], {"axis": axis, "keepdims": keepdims}
    x = as_array(name, x, where if isinstance(where, Array) else None)
    if dtype is not None and ufunc in _SCANS:
        options["dtype"] = dtype
    elif dtype is not None:
        x = xp.asarray(x, dtype=dtype)
    if not x.ndim and axis in (0, -1):
        options["axis"] = None
    seeded = initial is not UNSET and initial is not None
    if where is not True:
        if ufunc.identity is None and not seeded:
            raise ValueError(f"{name}: where= needs initial=, since there is no identity")
        neutral = initial if ufunc.identity is None else ufunc.identity
        mask = xp.broadcast_to(as_array(name, where, x), x.shape)
        x = xp.where(mask, x, as_array(name, np.asarray(neutral, x.dtype), x))
    if seeded and not x.size and ufunc.identity is None:
        return xp.full_like(xp.any(x, **options), initial, dtype=x.dtype)
    result: Array = getattr(xp, name)(x, **options)
    if seeded:
        result = _function(ufunc)(result, np.asarray(initial, result.dtype))
    return result
