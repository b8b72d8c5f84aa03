"""The CUDA backend. It can be imported without CuPy, and makes no context until it is used."""

from __future__ import annotations

import contextlib
import importlib
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tenferro_xp._backends import Device
from tenferro_xp._backends.cuda import discovery
from tenferro_xp._backends.cuda.descriptors import describe
from tenferro_xp._backends.cuda.descriptors.descriptor import LaunchKind
from tenferro_xp._core.backend import Buffer, HostArray, Launch
from tenferro_xp._core.errors import BackendFailure, GpuError
from tenferro_xp._core.form import Form
from tenferro_xp._core.kernel import Kernel, Rows
from tenferro_xp._core.layout import Layout

if TYPE_CHECKING:
    from tenferro_xp._backends.cuda.runtime import Runtime

DLPACK_CUDA = 2
# Kernels load 16 bytes at a time wherever an offset from the buffer's start allows it.
ALIGNMENT = 16
# DLPack's names for the legacy default stream, against which ours is ordered anyway. 0 is not
# allowed, but some libraries send it.
_LEGACY_STREAM = (None, 0, 1)
_UNKNOWN_STREAM = -1


class _Borrowed:
    """Another library's memory."""

    __slots__ = ("__weakref__", "ptr")

    def __init__(self, ptr: int) -> None:
        self.ptr = ptr


class MemoryUsage(NamedTuple):
    in_use: int
    cached: int


class CudaBackend:
    defers = True

    def __init__(self, ordinal: int) -> None:
        discovery.require(ordinal)
        self.ordinal = ordinal
        self.device = Device._of(self, f"cuda:{ordinal}")
        self.dlpack_device = (DLPACK_CUDA, ordinal)
        self._runtime: Runtime | None = None
        self._starting = threading.Lock()

    @property
    def runtime(self) -> Runtime:
        return self._runtime or self.start()

    def start(self) -> Runtime:
        """Create the runtime, and import what the first kernel would otherwise wait for."""
        for name in ("fused", "descriptors.elementwise"):
            importlib.import_module(f"{__package__}.{name}")
        from tenferro_xp._backends.cuda.runtime import Runtime

        with self._starting:
            if self._runtime is None:
                self._runtime = runtime = Runtime(self.ordinal)
                # Every operation calls these two, so from now on they skip the methods below.
                vars(self).update(allocate=runtime.allocate, enter=runtime.enter)
            return self._runtime

    def allocate(self, nbytes: int) -> Buffer:
        return self.runtime.allocate(nbytes)

    def enter(self) -> Callable[[], object] | None:
        return self.runtime.enter()

    def upload(self, host: HostArray) -> Buffer:
        return self.runtime.upload(host)

    def download(self, buffer: Buffer, layout: Layout) -> HostArray:
        return self.runtime.read(_address(buffer, layout), layout.shape, layout.dtype)

    def call(self, form: Form, inputs: Sequence[Any]) -> Sequence[Buffer]:
        routine, runtime = describe(form.op, LaunchKind.ROUTINE).routine, self.runtime
        if routine is None:
            raise BackendFailure(form.op.name, "its descriptor has no routine")
        if len(form.results) == 1 and not form.result.size:
            return [runtime.allocate(0)]
        addresses = map(_address, inputs, form.operands)
        return runtime.context.run(form.op.name, routine, runtime, form, *addresses)

    def update(self, form: Form, inputs: Sequence[Any], buffer: Buffer, layout: Layout) -> None:
        raise BackendFailure(
            form.op.name, "on a GPU, elementwise work runs only as planned kernels"
        )

    def keeps_rows(self, rows: Rows) -> bool:
        from tenferro_xp._backends.cuda import fused

        return fused.keeps_rows(rows, self.runtime)

    def source(self, kernel: Kernel) -> str:
        from tenferro_xp._backends.cuda import fused

        return fused.source(kernel, self.runtime)

    def compile(self, kernels: Sequence[Kernel]) -> list[Launch]:
        from tenferro_xp._backends.cuda import fused

        return fused.compile(kernels, self.runtime)

    def launch_error(self, name: str, error: BaseException) -> Exception | None:
        from tenferro_xp._backends.cuda import context, driver

        return context.failure(name, error) if isinstance(error, driver.ERRORS) else None

    def synchronize(self) -> None:
        if self._runtime:
            self._runtime.synchronize()

    def start_timer(self) -> Callable[[], Callable[[], float]]:
        return self.runtime.start_timer()

    def memory_usage(self) -> MemoryUsage:
        return MemoryUsage(*self._runtime.memory_usage() if self._runtime else (0, 0))

    def release_cache(self) -> None:
        if self._runtime:
            self._runtime.release_cache()

    @property
    def stream(self) -> int:
        return self.runtime.stream

    def precede(self, stream: Any) -> None:
        if _checked(stream) not in (*_LEGACY_STREAM, _UNKNOWN_STREAM):
            self.runtime.order(self.stream, stream)

    def follow(self, stream: Any) -> None:
        if _checked(stream) not in (*_LEGACY_STREAM, _UNKNOWN_STREAM):
            self.runtime.order(stream, self.stream)

    def take_back(self, buffer: Buffer, stream: Any) -> None:
        if stream not in (*_LEGACY_STREAM, self.stream):
            self.runtime.context.take_back(buffer)

    def borrow(self, address: int, nbytes: int, owner: object) -> Buffer:
        buffer = _Borrowed(address - address % ALIGNMENT)
        weakref.finalize(buffer, _give_back, self.runtime, owner).atexit = False
        return buffer

    def receive(self, buffer: Buffer, layout: Layout) -> Buffer:
        source, copied = layout.backend, self.allocate(layout.nbytes)
        source.precede(self.stream)
        self.runtime.copy(copied.ptr, _address(buffer, layout), layout.nbytes)
        self.precede(source.stream)  # Or the source's pool could reuse what is being read.
        return copied


def _address(value: Any, layout: Layout | None) -> Any:
    return value if layout is None else value.ptr + layout.offset * layout.dtype.itemsize


def _checked(stream: Any) -> int | None:
    if stream is not None and (not isinstance(stream, int) or isinstance(stream, bool)):
        raise TypeError(f"a CUDA stream is None or an integer handle, not {stream!r}")
    if stream is not None and not _UNKNOWN_STREAM <= stream < 2**63:
        raise ValueError(f"a CUDA stream is -1, 1, 2 or a handle, not {stream}")
    return stream


def _give_back(runtime: Runtime, owner: object) -> None:
    """Let ``owner`` go only once our kernels are done: its library may reuse the memory at once."""
    with contextlib.suppress(GpuError):  # After a fault or a fork, nothing of ours still runs.
        runtime.synchronize()


_shared: dict[int, CudaBackend] = {}


def shared_backend(ordinal: int) -> CudaBackend:
    """Return the backend that "cuda:N" names."""
    return _shared.get(ordinal) or _shared.setdefault(ordinal, CudaBackend(ordinal))


def backend_holding(address: int) -> CudaBackend:
    """Return the shared backend of the GPU that a device pointer belongs to."""
    discovery.require(0)
    from tenferro_xp._backends.cuda import driver

    ordinal = driver.gpu_holding(address) if address else 0
    if ordinal is None:
        raise BufferError(f"the address {address:#x} is not in any GPU's memory")
    return shared_backend(ordinal)
