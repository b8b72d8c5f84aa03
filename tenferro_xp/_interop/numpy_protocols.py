"""``np.asarray(x)``, ``np.sin(x)`` and ``np.mean(x)``: the three protocols that NumPy calls."""

from collections.abc import Collection
from typing import Any

import numpy as np

from tenferro_xp._api.host import to_host
from tenferro_xp._api.interchange import pointer
from tenferro_xp._array import Array
from tenferro_xp._backends import resolve
from tenferro_xp._core.backend import HostArray
from tenferro_xp._interop import dask_hooks, numpy_functions, numpy_ufuncs


def to_numpy(x: Array, dtype: Any, copy: bool | None) -> HostArray:
    """Return the values on the host.

    A caller that asks for neither a copy nor a cast may mean to write to ``x`` through the result.
    On the CPU device it can. Elsewhere the result is read-only, so that the write is not lost.
    """
    layout = x._layout
    cast = dtype is not None and np.dtype(dtype) != layout.dtype
    shares = layout.backend is resolve("cpu")
    if copy is not None and not copy and (cast or not shares):
        raise ValueError(f"copy=False, but this {x.dtype} array on {x.device} must be copied")
    if copy or cast:
        return to_host(x).astype(dtype if cast else layout.dtype, copy=False)
    if shares:
        pointer(x)
        memory: Any = x._storage.node.buffer
        host: HostArray = memory.view(layout)
    else:
        host = to_host(x)
    if not (shares and layout.writable):
        host.flags.writeable = False
    return host


def array_function(func: Any, types: Collection[type], args: Any, kwargs: dict[str, Any]) -> Any:
    if not all(issubclass(kind, Array | np.ndarray) for kind in types):
        return dask_hooks.give_way(types, lambda: func(*args, **kwargs))
    return numpy_functions.call(func, args, kwargs)


def array_ufunc(ufunc: np.ufunc, method: str, inputs: Any, kwargs: dict[str, Any]) -> Any:
    for x in (*inputs, *kwargs.get("out", ())):
        if not isinstance(x, Array | np.ndarray) and hasattr(type(x), "__array_ufunc__"):
            return dask_hooks.give_way([type(x)], lambda: getattr(ufunc, method)(*inputs, **kwargs))
    return numpy_ufuncs.call(ufunc, method, inputs, kwargs)
