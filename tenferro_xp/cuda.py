"""GPUs by hand: discovery, runtimes, explicit transfers, memory, and pointers for your kernels."""

from __future__ import annotations

import operator
from collections.abc import Hashable
from typing import Any

import numpy as np

from tenferro_xp._api import host, interchange
from tenferro_xp._array import Array
from tenferro_xp._backends import Device, available, resolve
from tenferro_xp._backends.cuda import discovery
from tenferro_xp._backends.cuda.backend import CudaBackend, MemoryUsage
from tenferro_xp._core.backend import HostArray
from tenferro_xp._core.errors import BackendFailure

__all__ = [
    "MemoryUsage",
    "Runtime",
    "device_ptr",
    "devices",
    "download",
    "gpu_available",
    "memory_usage",
    "release_cache",
    "upload",
]


def gpu_available() -> bool:
    """Return whether a GPU can be used. Creates no context, and never raises."""
    return discovery.usable_count() > 0


def devices() -> list[Device]:
    """Return the GPUs that can be used, by ordinal. Creates no context, and never raises."""
    return [device for device in available() if isinstance(resolve(device), CudaBackend)]


class Runtime:
    """A stream and a memory pool of their own on the GPU ``ordinal``.

    Arrays of different runtimes do not mix. ``Runtime.of(x.device)`` is the one that ``x`` is on.
    """

    __slots__ = ("_backend",)

    def __init__(self, ordinal: int = 0) -> None:
        self._backend = CudaBackend(operator.index(ordinal))
        self._backend.start()

    @classmethod
    def of(cls, device: Device | str, /) -> Runtime:
        """Return the runtime behind a device: for ``"cuda:N"``, that GPU's shared one."""
        runtime = object.__new__(cls)
        runtime._backend = _on_gpu("Runtime.of", device)
        return runtime

    @property
    def ordinal(self) -> int:
        return self._backend.ordinal

    @property
    def device(self) -> Device:
        """The ``device=`` that places arrays on this runtime."""
        return self._backend.device

    @property
    def stream(self) -> int:
        """The raw handle, never null, of the stream that this runtime's work is queued on."""
        return self._backend.stream

    @property
    def identity(self) -> Hashable:
        """Equal for copies of this runtime, and different for any other, even on the same GPU."""
        return self.device

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.stream

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Runtime) and self.identity == other.identity

    def __hash__(self) -> int:
        return hash(self.identity)

    def __reduce__(self) -> tuple[Any, ...]:
        return Runtime.of, (self.device,)

    def __repr__(self) -> str:
        return f"<Runtime on {self.device}, stream {self.stream:#x}>"


def upload(array: Any, /, device: Runtime | Device | str | None = None) -> Array:
    """Copy host data to a GPU, in the same memory order.

    It goes to ``device``: by default the default device if that is a GPU, else the first GPU.
    """
    backend = _on_gpu("upload", device)
    if isinstance(array, Array):
        if isinstance(array._layout.backend, CudaBackend):
            raise BackendFailure("upload", f"the array is on {array.device}; use .to_device()")
        return interchange.to_device(array, backend.device)
    return host.from_host(np.asarray(array), backend)


def download(x: Array, /) -> HostArray:
    """Return a NumPy copy of an array on a GPU, in the same memory order."""
    return host.to_host(_gpu_array("download", x))


def device_ptr(x: Array, /) -> int:
    """Return the device address of the first element of ``x``; 0 if it is empty.

    The address is valid while ``x`` or a view of it lives. From now on operations on that memory
    are launched at their call, so a kernel queued on the runtime's stream is in order with them.
    """
    return interchange.pointer(_gpu_array("device_ptr", x))


def memory_usage(device: Runtime | Device | str | None = None) -> MemoryUsage:
    """Return the bytes that a runtime's arrays hold, and those that it has cached for reuse."""
    backend = _backend(device)
    return backend.memory_usage() if isinstance(backend, CudaBackend) else MemoryUsage(0, 0)


def release_cache(device: Runtime | Device | str | None = None) -> None:
    """Hand a runtime's cached memory back to the driver, for other libraries and processes."""
    if isinstance(backend := _backend(device), CudaBackend):
        backend.release_cache()


def _backend(device: Runtime | Device | str | None) -> object:
    backend = resolve(device.device if isinstance(device, Runtime) else device)
    if device is None and not isinstance(backend, CudaBackend) and gpu_available():
        return resolve("cuda:0")
    return backend


def _on_gpu(name: str, device: Runtime | Device | str | None) -> CudaBackend:
    backend = _backend(device)
    if isinstance(backend, CudaBackend):
        return backend
    raise BackendFailure(name, discovery.absence() if device is None else f"{device} is not a GPU")


def _gpu_array(name: str, x: object) -> Array:
    if isinstance(x, Array) and isinstance(x._layout.backend, CudaBackend):
        return x
    if isinstance(x, Array | np.ndarray | np.generic):
        raise BackendFailure(name, "the array is in host memory, not on a GPU; upload it first")
    raise TypeError(f"{name}: expected an array, not a {type(x).__name__}")
