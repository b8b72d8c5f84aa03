"""Arrays that cross to other libraries and other devices: DLPack and CUDA's array interface."""

from __future__ import annotations

import contextlib
import operator
import weakref
from typing import Any

import numpy as np

from tenferro_xp._api import primitives
from tenferro_xp._api.host import from_host, to_host
from tenferro_xp._array import Array
from tenferro_xp._backends import Device, resolve
from tenferro_xp._backends import dlpack as capsules
from tenferro_xp._backends.dlpack import HOST, Region
from tenferro_xp._core.backend import Backend, HostArray
from tenferro_xp._core.dtypes import as_dtype
from tenferro_xp._core.errors import GpuError
from tenferro_xp._core.layout import c_strides, contiguous, inverse, memory_order, reach, strided
from tenferro_xp._graph import sharing
from tenferro_xp._graph.evaluate import evaluate, note_allocation
from tenferro_xp._graph.node import Storage, stored

_DLPACK_CUDA = 2

_shared_for_life: weakref.WeakSet[Storage] = weakref.WeakSet()


class CopyRefused(BufferError, ValueError):
    """A copy is needed and ``copy=False``. For `from_dlpack`, the standard names both types."""


def from_dlpack(
    x: object, /, *, device: Device | str | None = None, copy: bool | None = None
) -> Array:
    """Return an array that shares the memory of ``x``, any object with ``__dlpack__``.

    It is on the device of ``x`` unless ``device`` names another, which takes a copy. ``copy=True``
    always copies; ``copy=False`` raises ``BufferError`` rather than copy.
    """
    target = None if device is None else resolve(device)
    array = primitives.view(x, x._layout) if isinstance(x, Array) else _import(x, target, copy)
    if target is None or target is array._layout.backend:
        return primitives.copy(array) if copy else array
    _allow_copy("from_dlpack", copy, f"the array must move from {array.device} to {device}")
    return to_device(array, target.device)


def from_foreign(obj: Any) -> Array | None:
    """Share the memory of another library's array, on its device. None if NumPy should read it."""
    if hasattr(type(obj), "__dlpack__") and hasattr(obj, "__dlpack_device__"):
        # Host memory reaches us through NumPy, which knows more ways to get at it.
        with contextlib.suppress(TypeError):  # Arrow says so for types that DLPack lacks.
            if obj.__dlpack_device__()[0] == HOST[0] and hasattr(obj, "__array__"):
                return None
            return _import(obj, None, None)
    interface = getattr(obj, "__cuda_array_interface__", None)
    return _import_interface(obj, interface) if isinstance(interface, dict) else None


def share_numpy(host: HostArray) -> Array:
    """Return an array on the CPU device over the memory of ``host``, read-only if that is.

    Raises ``BufferError`` unless the elements are native, aligned and whole strides apart.
    """
    return _adopt("asarray", Region.of(host, host), resolve("cpu"))


def _import(x: Any, target: Backend | None, copy: bool | None) -> Array:
    if not hasattr(x, "__dlpack__") or not hasattr(x, "__dlpack_device__"):
        raise AttributeError(
            f"from_dlpack: a {type(x).__name__} lacks __dlpack__ or __dlpack_device__"
        )
    source = _as_pair("from_dlpack", "__dlpack_device__()", x.__dlpack_device__())
    options: dict[str, Any] = {} if copy or copy is None else {"copy": False}
    try:
        backend = capsules.backend_for(source)
    except GpuError as error:
        if target is None:
            raise BufferError(f"from_dlpack: {error}") from error
        backend = None
    if backend is None:  # All that is left is to ask its library for a host copy.
        if target is None:
            raise BufferError(f"from_dlpack: DLPack device {source} is not supported; pass device=")
        backend, options["dl_device"] = resolve("cpu"), HOST
    elif target is not None and target.dlpack_device == backend.dlpack_device:
        backend = target
    stream = {} if backend.stream is None else {"stream": backend.stream}
    leave = backend.enter()  # PyTorch exports only from the current GPU.
    try:
        capsule = x.__dlpack__(**stream, max_version=capsules.VERSION, **options)
    except TypeError as error:  # A producer from before these keywords.
        if "dl_device" in options:
            raise BufferError(f"from_dlpack: DLPack device {source} is not supported") from error
        capsule = x.__dlpack__(**stream)
    finally:
        if leave:
            leave()
    return _adopt("from_dlpack", capsules.unpack(capsule), backend)


def _import_interface(owner: object, interface: dict[str, Any]) -> Array:
    if interface.get("mask") is not None:
        raise BufferError("asarray: a masked __cuda_array_interface__ is not supported")
    address, read_only = interface["data"]
    shape, strides = tuple(map(operator.index, interface["shape"])), interface.get("strides")
    dtype = np.dtype(interface["typestr"])
    backend = capsules.backend_holding(0 if 0 in shape else address)
    backend.follow(interface.get("stream"))
    return _adopt("asarray", Region(address, shape, strides, dtype, not read_only, owner), backend)


def _adopt(name: str, region: Region, backend: Backend) -> Array:
    dtype, shape = as_dtype(name, region.dtype), region.shape
    size = dtype.itemsize
    if 0 in shape:
        layout = contiguous(shape, dtype, backend)
        layout = layout if region.writable else layout.read_only()
        return primitives.wrap(stored(backend.allocate(0), layout), layout)
    steps = region.strides or [size * step for step in c_strides(shape)]
    steps = [int(step) if n > 1 else 0 for step, n in zip(steps, shape, strict=True)]
    low, high = reach(shape, steps, region.address)
    buffer = backend.borrow(low, high + size - low, region.owner)
    start = buffer.ptr
    if not region.dtype.isnative or any(n % size for n in (*steps, low - start)):
        raise BufferError(f"{name}: only native, aligned elements can be shared; copy them first")
    # Where several indices name one element, a write has no single meaning.
    writable = region.writable and all(step or n == 1 for step, n in zip(steps, shape, strict=True))
    strides, offset = [step // size for step in steps], (region.address - start) // size
    storage = sharing.adopt(buffer, contiguous(((high - start) // size + 1,), dtype, backend))
    return primitives.wrap(storage, strided(shape, strides, offset, dtype, backend, writable))


def dlpack_device(x: Array) -> tuple[int, int]:
    return x._layout.backend.dlpack_device


def dlpack(
    x: Array,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: Any = None,
    copy: bool | None = None,
) -> object:
    """Return a DLPack capsule, as ``Array.__dlpack__`` does."""
    name, layout, storage = "__dlpack__", x._layout, x._storage
    backend, here = layout.backend, dlpack_device(x)
    versioned = max_version is not None and _as_pair(name, "max_version", max_version)[0] >= 1
    wanted = here if dl_device is None else _as_pair(name, "dl_device", dl_device)
    if wanted != here:
        try:
            target = capsules.backend_for(wanted)
        except GpuError as error:
            raise BufferError(f"{name}: {error}") from error
        if target is None or target.dlpack_device != wanted:
            raise BufferError(f"{name}: cannot export to DLPack device {wanted}")
        _allow_copy(name, copy, f"the array must move from {x.device} to {target.device}")
        if wanted == HOST:
            host = to_host(x)
            return capsules.pack(Region.of(host, host), HOST, versioned, copied=True)
        x, backend = to_device(x, target.device), target
    elif copy:
        x = primitives.copy(x)
    elif min(layout.strides, default=0) < 0:  # PyTorch aborts the process on these.
        _allow_copy(name, copy, "negative strides are exported only as a copy")
        x = primitives.copy(x)
    elif not (layout.writable or versioned):
        _allow_copy(name, copy, "only a versioned capsule can say that memory is read-only")
        x = primitives.copy(x)
    loan = _Loan()
    weakref.finalize(loan, _end_loan, x._storage, sharing.share(x._storage), stream).atexit = False
    backend.precede(stream)
    return capsules.pack(_region(x, loan), wanted, versioned, copied=x._storage is not storage)


class _Loan:
    """Lives for as long as the consumer of a capsule uses the memory."""


def _end_loan(storage: Storage, token: object, stream: Any) -> None:
    storage.node.form.result.backend.take_back(storage.node.buffer, stream)
    sharing.release(storage, token)


def pointer(x: Array) -> int:
    """Return the address of the first element, which is fixed and kept up to date from now on."""
    if x._storage not in _shared_for_life:
        sharing.share(x._storage)
        _shared_for_life.add(x._storage)
    return _region(x, None).address


def cuda_array_interface(x: Array) -> dict[str, Any]:
    if dlpack_device(x)[0] != _DLPACK_CUDA:
        raise AttributeError(f"an array on {x.device} has no __cuda_array_interface__")
    pointer(x)
    return {**_region(x, None).interface(), "stream": x._layout.backend.stream}


def _region(x: Array, owner: object) -> Region:
    """Describe an array that is in memory."""
    layout = x._layout
    size = layout.dtype.itemsize
    address = x._storage.node.buffer.ptr + layout.offset * size if layout.size else 0
    strides = None if layout.contiguous else tuple([step * size for step in layout.strides])
    return Region(address, layout.shape, strides, layout.dtype, layout.writable, owner)


def to_device(x: Array, device: Device | str, stream: Any = None) -> Array:
    """Return ``x`` if it is on ``device``, else a copy there, ready for work on ``stream``."""
    if device is None:
        raise TypeError("to_device: a device is a Device or a name such as 'cuda:0', not None")
    source, target = x._layout.backend, resolve(device)
    moved = x if source is target else _move(x, target)
    # A copy to the host has been waited for, so a GPU's stream needs nothing more.
    if stream is not None and (target.stream is not None or source.stream is None):
        evaluate(moved._storage.node)
        target.precede(stream)
    return moved


def _move(x: Array, target: Backend) -> Array:
    source = x._layout.backend
    if source.dlpack_device == HOST:
        evaluate(node := x._storage.node)
        return from_host(_region(x, node.buffer).as_numpy(), target)
    if target is resolve("cpu"):
        return share_numpy(to_host(x))
    if target.dlpack_device[0] != source.dlpack_device[0]:
        return from_host(to_host(x), target)
    x = x if x._layout.is_dense() else primitives.copy(x)
    evaluate(node := x._storage.node)
    order = memory_order(x._layout)
    dense = x._layout.permute(order)
    layout = contiguous(dense.shape, dense.dtype, target)
    note_allocation(layout.nbytes)
    storage = stored(target.receive(node.buffer, dense), layout)
    return primitives.wrap(storage, layout.permute(inverse(order)))


def _allow_copy(name: str, copy: bool | None, reason: str) -> None:
    if copy is not None and not copy:
        raise CopyRefused(f"{name}: copy=False, but {reason}")


def _as_pair(name: str, what: str, pair: Any) -> tuple[int, int]:
    try:
        first, second = [operator.index(getattr(n, "value", n) or 0) for n in pair]
    except (TypeError, ValueError):
        raise TypeError(f"{name}: {what} must be a pair of integers, not {pair!r}") from None
    return first, second
