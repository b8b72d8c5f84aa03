"""`asarray`: from whatever people hold to an array."""

import itertools
import warnings
from typing import Any

import numpy as np

from tenferro_xp._api import interchange, primitives
from tenferro_xp._api.host import from_host
from tenferro_xp._api.joining import stack
from tenferro_xp._array import Array
from tenferro_xp._backends import Device, resolve
from tenferro_xp._core.backend import Backend, HostArray
from tenferro_xp._core.dtypes import (
    FLOAT16,
    SCALAR_DEFAULTS,
    STANDARD,
    DType,
    as_dtype,
    scalar_dtype,
)
from tenferro_xp._core.layout import MAX_RANK

# A cast of more bytes than this is faster on the device, even if a wider dtype is sent.
MAX_HOST_CAST = 1 << 20

_SEQUENCES = (list, tuple)


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType | None = None,
    device: Device | str | None = None,
    copy: bool | None = None,
) -> Array:
    """Return ``obj`` as an array: a scalar, nested sequences, a buffer, or any library's array.

    Host data goes to the default device, and an array that is on a GPU stays there. Memory is
    shared where device and dtype allow: ``copy=True`` never shares, and ``copy=False`` raises
    ``ValueError`` rather than copy.
    """
    if dtype is not None:
        dtype = as_dtype("asarray", dtype)
    if isinstance(obj, Array):
        return _from_array(obj, dtype, device, copy)
    default = SCALAR_DEFAULTS.get(type(obj))
    if isinstance(obj, np.number) and dtype is None and obj == obj:  # A NaN keeps its payload.
        default = dtype = as_dtype("asarray", obj.dtype)
        obj = obj.item()
    if default is not None or isinstance(obj, (*_SEQUENCES, range, np.generic)):
        _allow_copy(copy, f"a {type(obj).__name__} has no memory to share")
        if default is not None:
            dtype = scalar_dtype(obj) if dtype is None else dtype
            return primitives.fill((), obj, dtype, resolve(device), "asarray")
        if isinstance(obj, _SEQUENCES) and (like := _first_array(obj)) is not None:
            return _stacked(obj, dtype, device, like)
        return _from_numpy(_parse(obj, dtype), dtype, resolve(device), None)
    if not isinstance(obj, np.ndarray) and (foreign := interchange.from_foreign(obj)) is not None:
        return _from_array(foreign, dtype, device, copy)
    host = np.asarray(memoryview(obj) if isinstance(obj, bytes) else obj)
    if host.dtype.kind not in "biufc":
        _allow_copy(copy, f"a {type(obj).__name__} of dtype {host.dtype} must be converted")
        host = _parse(obj, dtype)
    return _from_numpy(host, dtype, resolve(device), copy)


def _allow_copy(copy: bool | None, reason: str) -> None:
    if copy is not None and not copy:
        raise ValueError(f"asarray: copy=False, but {reason}")


def _from_array(x: Array, dtype: DType | None, device: Any, copy: bool | None) -> Array:
    layout = x._layout
    if dtype is not None and dtype is not layout.dtype:
        _allow_copy(copy, f"{layout.dtype} must be cast to {dtype}")
        _warn_if_complex(layout.dtype, dtype)
        x, copy = primitives.copy(x, dtype), None
    if device is not None and resolve(device) is not layout.backend:
        _allow_copy(copy, f"the array must move from {x.device} to {device}")
        return x.to_device(device)
    return primitives.copy(x) if copy else x


def _warn_if_complex(source: DType, target: DType) -> None:
    if source.kind == "c" and target.kind in "iuf":
        message = f"asarray: casting {source} to {target} discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=4)


def _parse(obj: Any, dtype: DType | None) -> HostArray:
    """Return Python's values as a new NumPy array."""
    if obj is None:
        raise TypeError("asarray: None is not an array")
    with np.errstate(all="ignore"):
        host = np.array(obj, dtype)
    if host.dtype.kind not in "biufc":
        if any(isinstance(x, int) and not -(2**63) <= x < 2**64 for x in host.flat):
            raise OverflowError("asarray: an integer needs more than 64 bits; pass dtype=float")
        raise TypeError(
            f"asarray: the {type(obj).__name__} must hold numbers. Unsupported dtype: {host.dtype}"
        )
    return host


def _from_numpy(host: HostArray, dtype: DType | None, backend: Backend, copy: bool | None) -> Array:
    if dtype is None:
        dtype = as_dtype("asarray", host.dtype)
    shares = backend is resolve("cpu")
    if not shares:
        _allow_copy(copy, f"host memory must be copied to {backend.device}")
    whole = host.flags.aligned and not any(step % host.itemsize for step in host.strides)
    if host.dtype != dtype or not whole:
        _allow_copy(copy, f"the elements must be converted to aligned, native {dtype}")
        _warn_if_complex(host.dtype, dtype)
        if not shares and host.nbytes > MAX_HOST_CAST and host.dtype in (*STANDARD, FLOAT16):
            return primitives.cast(from_host(host, backend), dtype)
        with np.errstate(all="ignore"):
            host, copy = (host.real if dtype.kind in "iuf" else host).astype(dtype), None
    return interchange.share_numpy(host) if shares and not copy else from_host(host, backend)


def _stacked(obj: Any, dtype: DType | None, device: Any, like: Array) -> Array:
    """Host data goes beside ``like``. Our own arrays move only to a device that was asked for."""
    if isinstance(obj, _SEQUENCES) and _first_array(obj) is not None:
        return stack([_stacked(x, dtype, device, like) for x in obj])
    if device is None and not isinstance(obj, Array):
        device = like.device
    return asarray(obj, dtype=dtype, device=device)


def _first_array(nested: Any) -> Array | None:
    """Return one of our arrays from nested sequences, which NumPy would read back to the host."""
    level = nested
    for _ in range(MAX_RANK):
        kinds = set(map(type, level))
        if Array in kinds:
            return next(x for x in level if isinstance(x, Array))
        if not any(issubclass(kind, _SEQUENCES) for kind in kinds):
            break
        level = list(itertools.chain.from_iterable(x for x in level if isinstance(x, _SEQUENCES)))
    return None
