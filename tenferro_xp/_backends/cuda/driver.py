"""Every use of CuPy. It is kept thin, because the tests' emulator replaces this module.

Unless it says otherwise, a call needs its GPU's context to be current. Streams are raw handles.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import cupy
from cuda.bindings import driver as bindings
from cupy.cuda import memory, pinned_memory, thrust
from cupy_backends.cuda.api import driver as cu
from cupy_backends.cuda.api import runtime as cudart

from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.dtypes import DType

if TYPE_CHECKING:
    from tenferro_xp._backends.cuda.runtime import Runtime

VERSION: str = cupy.__version__
CUDA_MAJOR: int = cu.get_build_version() // 1000

# Each has a `status`, and the two APIs agree on the codes that we tell apart.
ERRORS: tuple[type[Exception], ...] = (cu.CUDADriverError, cudart.CUDARuntimeError)

_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
_HOST_MEMORY, _DEVICE_MEMORY, _MANAGED_MEMORY = 1, 2, 3

current_context: Callable[[], int] = cu.ctxGetCurrent
set_context: Callable[[int], None] = cu.ctxSetCurrent
memory_info: Callable[[], tuple[int, int]] = cudart.memGetInfo  # Free and total bytes.
synchronize: Callable[[int], None] = cudart.streamSynchronize
synchronize_device: Callable[[], None] = cudart.deviceSynchronize


def primary_context(ordinal: int) -> int:
    """Create the context that all libraries share on a GPU. No thread's current GPU changes."""
    status, device = bindings.cuDeviceGet(ordinal)
    cu.check_status(int(status))
    status, context = bindings.cuDevicePrimaryCtxRetain(device)
    cu.check_status(int(status))
    return int(context)


def new_stream() -> Any:
    """Return the owner of a stream, ``ptr``, that is ordered against the legacy default stream."""
    return cupy.cuda.Stream()


class Event:
    """A point in a stream."""

    def __init__(self, timed: bool = False) -> None:
        self._event = cupy.cuda.Event(disable_timing=not timed)

    def record(self, stream: int) -> None:
        cudart.eventRecord(self._event.ptr, stream)

    def hold(self, stream: int) -> None:
        """Make later work on ``stream``, which may be another GPU's, wait for this point."""
        cudart.streamWaitEvent(stream, self._event.ptr)

    def wait(self) -> None:
        cudart.eventSynchronize(self._event.ptr)

    def seconds_since(self, start: Event) -> float:
        return float(cudart.eventElapsedTime(start._event.ptr, self._event.ptr)) / 1000


def new_pool(within_context: Callable[..., Any]) -> Any:
    """Return a pool with ``malloc``, ``used_bytes``, ``free_bytes`` and ``free_all_blocks``.

    It grows through ``within_context(function, nbytes)``, so it needs no current context itself.
    """
    return memory.SingleDeviceMemoryPool(functools.partial(within_context, _device_memory))


def _device_memory(nbytes: int) -> Any:
    return memory.MemoryPointer(memory.Memory(nbytes), 0)


def pinned(nbytes: int) -> Buffer:
    block: Buffer = pinned_memory.PinnedMemory(nbytes, cudart.hostAllocPortable)
    return block


def is_pageable(address: int) -> bool:
    kind = cudart.pointerGetAttributes(address).type
    return kind not in (_HOST_MEMORY, _MANAGED_MEMORY)


def gpu_holding(address: int) -> int | None:
    """Return the ordinal of the GPU that can use this address, if any. Needs no context."""
    found = cudart.pointerGetAttributes(address)
    return (
        int(found.device) if found.type in (_HOST_MEMORY, _DEVICE_MEMORY, _MANAGED_MEMORY) else None
    )


def copy(to: int, source: int, nbytes: int, stream: int) -> None:
    """Queue a copy. The addresses say whether each side is the host or a GPU."""
    cudart.memcpyAsync(to, source, nbytes, cudart.memcpyDefault, stream)


def zero(address: int, nbytes: int, stream: int) -> None:
    cudart.memsetAsync(address, 0, nbytes, stream)


class Function:
    """The ``kernel`` of a compiled module, which is unloaded with the last reference to this."""

    def __init__(self, binary: bytes) -> None:
        self._module = cupy.cuda.Module()
        self._module.load(binary)
        self._handle: int = self._module.get_function("kernel").ptr
        self._shared = 0

    def bind(
        self, blocks: int, threads: int, shared: int, stream: int, nbytes: int
    ) -> tuple[memoryview, Callable[[], object]]:
        """Return memory for the kernel's one parameter, and a C callable that launches with it."""
        if shared > self._shared:  # More than 48 KB, static memory included, must be asked for.
            cu.funcSetAttribute(self._handle, _MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)
            self._shared = shared
        # The list of parameters, then the parameter, then room for the padding that ends a struct.
        block = (ctypes.c_uint64 * (nbytes // 8 + 5))()
        address = ctypes.addressof(block)
        block[0] = address + 16
        start = functools.partial(
            cu.launchKernel, self._handle, blocks, 1, 1, threads, 1, 1, shared, stream, address, 0
        )
        start.keeps = (self, block)  # type: ignore[attr-defined]
        return memoryview(block).cast("B")[16 : 16 + nbytes], start


def sort(runtime: Runtime, dtype: DType, address: int, n: int) -> None:
    """Sort ``n`` keys in place."""
    _thrust(runtime, thrust.sort, dtype, address, 0, (n,))


def argsort(runtime: Runtime, dtype: DType, index_address: int, key_address: int, n: int) -> None:
    """Sort ``n`` keys in place, stably, and write where each came from as int64."""
    _thrust(runtime, thrust.argsort, dtype, index_address, key_address, 0, (n,))


def _thrust(runtime: Runtime, function: Callable[..., None], *args: Any) -> None:
    """Thrust runs on CuPy's current stream and takes scratch from CuPy's current allocator."""
    outer = cupy.cuda.get_current_stream()
    shortages: list[str] = []

    def scratch(nbytes: int) -> Buffer:
        outer.use()  # A pool has an arena for each current stream, and our arrays are in this one.
        try:
            return runtime.allocate(nbytes)
        except MemoryError as error:
            shortages.append(str(error))  # Thrust replaces it with a bare std::bad_alloc.
            raise
        finally:
            runtime.stream_owner.use()

    try:
        runtime.stream_owner.use()
        with cupy.cuda.using_allocator(scratch), runtime.timed("radix_sort"):
            function(*args)
    except MemoryError as error:
        raise MemoryError(shortages[-1] if shortages else str(error)) from None
    finally:
        outer.use()
