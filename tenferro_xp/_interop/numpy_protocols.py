"""``np.asarray(x)``, ``np.sin(x)`` and ``np.mean(x)``: the three protocols that NumPy calls."""

from collections.abc import Collection
from typing import Any

import numpy as np

from tenferro_xp._api.host import to_host
from tenferro_xp._array import Array
from tenferro_xp._backends import resolve
from tenferro_xp._core.backend import HostArray
from tenferro_xp._interop import numpy_functions, numpy_ufuncs


def to_numpy(x: Array, dtype: Any, copy: bool | None) -> HostArray:
    """Return the values on the host.

    A caller that did not ask for a copy may think that it can write to ``x`` through the result.
    That one is read-only, so that such a write raises rather than vanish.
    """
    cast = dtype is not None and np.dtype(dtype) != x.dtype
    if copy is not None and not copy:
        if cast or x._layout.backend is not resolve("cpu"):
            raise ValueError(f"copy=False, but this {x.dtype} array on {x.device} must be copied")
        return np.from_dlpack(x)
    host = to_host(x)
    if cast:
        return host.astype(dtype)
    if not copy:
        host.flags.writeable = False
    return host


def array_function(func: Any, types: Collection[type], args: Any, kwargs: dict[str, Any]) -> Any:
    if not all(issubclass(kind, Array | np.ndarray) for kind in types):
        return NotImplemented
    return numpy_functions.call(func, args, kwargs)


def array_ufunc(ufunc: np.ufunc, method: str, inputs: Any, kwargs: dict[str, Any]) -> Any:
    for x in (*inputs, *kwargs.get("out", ())):
        if not isinstance(x, Array | np.ndarray) and hasattr(type(x), "__array_ufunc__"):
            return NotImplemented
    return numpy_ufuncs.call(ufunc, method, inputs, kwargs)
