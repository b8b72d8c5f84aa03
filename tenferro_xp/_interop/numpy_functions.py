"""NumPy's functions as calls to ours. Each entry has NumPy's parameters, apart from ``out``."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import tenferro_xp as xp
from tenferro_xp._api.arguments import as_ints
from tenferro_xp._api.primitives import packed
from tenferro_xp._array import Array
from tenferro_xp._interop import numpy_composites as composites
from tenferro_xp._interop import numpy_methods as methods
from tenferro_xp._interop import numpy_numerics as numerics
from tenferro_xp._interop.numpy_ufuncs import UNSET, reduce

Function = Callable[..., Any]


def call(func: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Return ``func(*args, **kwargs)``, computed on the device."""
    adapter = _ADAPTERS.get(func) or _same_name(func)
    out = kwargs.pop("out", None)
    if kwargs:
        kwargs = {k: v for k, v in kwargs.items() if v is not UNSET}
    try:
        result = adapter(*args, **kwargs)
    except TypeError:
        try:
            inspect.signature(adapter).bind(*args, **kwargs)
        except TypeError as error:
            raise methods.unsupported(f"{_name(func)} with these arguments ({error})") from None
        raise
    return result if out is None else methods.deliver(func.__name__, result, out, "same_kind")


def _name(func: Function) -> str:
    return f"{func.__module__}.{func.__name__}"


def _same_name(func: Function) -> Function:
    """Return our function of the same name. What NumPy takes by position, it may take by name."""
    namespace = {"numpy": xp, "numpy.linalg": xp.linalg, "numpy.fft": xp.fft}.get(func.__module__)
    if namespace is None or func.__name__ not in namespace.__all__:
        raise methods.unsupported(_name(func))
    ours: Function = getattr(namespace, func.__name__)
    parameters = inspect.signature(ours).parameters.values()
    if any(p.kind is p.VAR_POSITIONAL for p in parameters):
        return _ADAPTERS.setdefault(func, ours)
    theirs = list(inspect.signature(func).parameters)
    leading = theirs[: sum(p.kind is p.POSITIONAL_ONLY for p in parameters)]
    accepted = {p.name for p in parameters}

    def adapter(*args: Any, **kwargs: Any) -> Any:
        kwargs.update(zip(theirs, args, strict=False))
        first = [kwargs.pop(k) for k in leading if k in kwargs]
        given = {k: v for k, v in kwargs.items() if v is not None}
        if extra := given.keys() - accepted:
            raise methods.unsupported(f"{_name(func)} with the argument {min(extra)}")
        return ours(*first, **given)

    return _ADAPTERS.setdefault(func, adapter)


def _reduction(ufunc: np.ufunc, takes_dtype: bool = False) -> Function:
    def widening(
        a: Array, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, **options: Any
    ) -> Array:
        return reduce(ufunc, a, axis, dtype, keepdims, **options)

    def plain(a: Array, axis: Any = None, *, keepdims: bool = False, **options: Any) -> Array:
        return reduce(ufunc, a, axis, None, keepdims, **options)

    return widening if takes_dtype else plain


def _typed(a: Array, dtype: Any) -> Array:
    return a if dtype is None else xp.asarray(a, dtype=dtype)


def _mean(a: Array, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Array:
    return _typed(xp.mean(_typed(a, dtype), axis=axis, keepdims=keepdims), dtype)


def _spread(
    name: str,
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float = 0,
) -> Array:
    if ddof and correction:
        raise ValueError(f"{name}: give ddof or correction, not both")
    a = a if a.dtype.kind == "c" else _typed(a, dtype)
    result = getattr(xp, name)(a, axis=axis, correction=ddof or correction, keepdims=keepdims)
    return _typed(result, dtype)


def _along(name: str, a: Array, axis: int | None, **options: Any) -> Any:
    """Call a function of one axis, for which NumPy's ``axis=None`` means the flattened array."""
    if axis is None:
        a, axis = xp.reshape(a, (-1,)), 0
    return getattr(xp, name)(a, axis=axis, **options)


def _sorting(
    name: str, a: Array, axis: int | None = -1, kind: Any = None, *, stable: Any = None
) -> Any:
    return _along(name, a, axis)  # A stable sort is also every other kind.


def _like(
    name: str,
    a: Array,
    *fill: Any,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    device: Any = None,
) -> Array:
    dtype, device = a.dtype if dtype is None else dtype, device or a.device
    result: Array
    if shape is None:
        result = getattr(xp, f"{name}_like")(a, *fill, dtype=dtype, device=device)
    else:
        result = getattr(xp, name)(shape, *fill, dtype=dtype, device=device)
    return methods.astype(result, dtype, order, copy=False)


def _created(name: str) -> Function:
    """For the functions that NumPy sends here when they are given ``like=``."""
    return lambda shape, dtype=None, order="C", device=None: methods.astype(
        getattr(xp, name)(shape, dtype=dtype, device=device), dtype or float, order, copy=False
    )


def _clip(
    a: Array, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    """Unlike the standard's, NumPy's ``clip`` promotes."""
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    bounds = [xp.asarray(x) if isinstance(x, list | tuple) else x for x in (low, high)]
    return xp.clip(_typed(a, xp.result_type(a, *[x for x in bounds if x is not None])), low, high)


def _joining(name: str) -> Function:
    return lambda arrays, axis=0, *, dtype=None: _typed(getattr(xp, name)(arrays, axis=axis), dtype)


def _asarray(
    a: Any, dtype: Any = None, order: Any = None, *, device: Any = None, copy: bool | None = None
) -> Array:
    x = xp.asarray(a, dtype=dtype, device=device, copy=copy)
    return methods.astype(x, x.dtype, order or "K", copy=False)


def _array(
    object: Any, dtype: Any = None, *, copy: bool | None = True, order: Any = "K", ndmin: int = 0
) -> Any:
    return composites.at_least(ndmin, _asarray(object, dtype, order, copy=copy))


def _partition(name: str, a: Array, kth: Any, axis: int | None = -1, kind: Any = None) -> Any:
    result = _along(name, a, axis)  # A sorted array is partitioned everywhere.
    extent = result.shape[axis or 0]
    if not all(-extent <= k < extent for k in as_ints("partition", "kth", kth)):
        raise ValueError(f"partition: kth {kth} is out of bounds for {extent} elements")
    return result


# The functions that differ from ours of the same name in more than which parameters are keywords.
_ADAPTERS: dict[Any, Function] = {
    np.all: _reduction(np.logical_and),
    np.amax: _reduction(np.maximum),
    np.amin: _reduction(np.minimum),
    np.any: _reduction(np.logical_or),
    np.max: _reduction(np.maximum),
    np.min: _reduction(np.minimum),
    np.prod: _reduction(np.multiply, takes_dtype=True),
    np.sum: _reduction(np.add, takes_dtype=True),
    np.mean: _mean,
    np.std: partial(_spread, "std"),
    np.var: partial(_spread, "var"),
    np.cumprod: lambda a, axis=None, dtype=None: _along("cumulative_prod", a, axis, dtype=dtype),
    np.cumsum: lambda a, axis=None, dtype=None: _along("cumulative_sum", a, axis, dtype=dtype),
    np.argsort: partial(_sorting, "argsort"),
    np.sort: partial(_sorting, "sort"),
    np.argpartition: partial(_partition, "argsort"),
    np.partition: partial(_partition, "sort"),
    np.isin: lambda element, test_elements, assume_unique=False, invert=False: xp.isin(
        element, test_elements, invert=invert
    ),
    np.arange: lambda start, stop=None, step=1, dtype=None, *, device=None: xp.arange(
        start, stop, step, dtype=dtype, device=device
    ),
    np.array: _array,
    np.asanyarray: _asarray,
    np.asarray: _asarray,
    np.empty: _created("empty"),
    np.ones: _created("ones"),
    np.zeros: _created("zeros"),
    np.full: lambda shape, fill_value, dtype=None, order="C", device=None: methods.copy(
        xp.full(shape, fill_value, dtype=dtype, device=device), order
    ),
    np.empty_like: lambda a, dtype=None, **options: _like("empty", a, dtype=dtype, **options),
    np.ones_like: lambda a, dtype=None, **options: _like("ones", a, dtype=dtype, **options),
    np.zeros_like: lambda a, dtype=None, **options: _like("zeros", a, dtype=dtype, **options),
    np.full_like: lambda a, fill_value, dtype=None, **options: _like(
        "full", a, fill_value, dtype=dtype, **options
    ),
    np.linspace: lambda start, stop, num=50, endpoint=True, *, dtype=None: xp.linspace(
        start, stop, num, dtype=dtype, endpoint=endpoint
    ),
    np.may_share_memory: methods.may_share_memory,
    np.ndim: lambda a: a.ndim,
    np.shape: lambda a: a.shape,
    np.size: lambda a, axis=None: a.size if axis is None else a.shape[axis],
    np.iscomplexobj: lambda x: x.dtype.kind == "c",
    np.isrealobj: lambda x: x.dtype.kind != "c",
    np.can_cast: lambda from_, to, casting="safe": np.can_cast(from_.dtype, to, casting),
    np.result_type: lambda *args: np.result_type(
        *[x.dtype if isinstance(x, Array) else x for x in args]
    ),
    np.broadcast_to: lambda array, shape, subok=False: xp.broadcast_to(array, shape),
    np.concatenate: _joining("concat"),
    np.stack: _joining("stack"),
    np.copy: methods.copy,
    np.ravel: lambda a, order="C": packed(methods.reshape(a, -1, order)),
    np.reshape: methods.reshape,
    np.squeeze: lambda a, axis=None: xp.squeeze(a, axis),
    np.bincount: lambda x, weights=None, minlength=0: xp.bincount(x, weights, minlength),
    np.clip: _clip,
    np.pad: lambda array, pad_width, mode="constant", *, constant_values=0: xp.pad(
        array, pad_width, mode, constant_values=constant_values
    ),
    np.diff: lambda a, n=1, axis=-1, prepend=None, append=None: xp.diff(
        a, axis=axis, n=n, prepend=prepend, append=append
    ),
    np.where: lambda condition, *xy: xp.where(condition, *xy) if xy else xp.nonzero(condition),
    np.take_along_axis: lambda arr, indices, axis=-1: xp.take_along_axis(
        arr if axis is not None else xp.reshape(arr, (-1,)), indices, axis=axis or 0
    ),
    **composites.FUNCTIONS,
    **numerics.FUNCTIONS,
}
