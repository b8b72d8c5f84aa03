"""A runtime: one stream and one memory pool on one GPU, and all that routines do with them."""

import atexit
import contextlib
import functools
import os
import struct
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tenferro_xp._backends.cuda import driver
from tenferro_xp._backends.cuda.context import context_of, failure, keep_forever
from tenferro_xp._backends.cuda.driver import Function
from tenferro_xp._backends.cuda.transfers import Transfers
from tenferro_xp._core import events
from tenferro_xp._core.backend import Buffer, HostArray
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.errors import BackendFailure, InvalidParameter
from tenferro_xp._core.layout import Shape

__all__ = ["Function", "Runtime"]

# CUDA's limits on a 1-d launch.
MAX_BLOCKS = 2**31 - 1
MAX_THREADS = 1024
MAX_PARAMETER_BYTES = 4096

# Smaller blocks have a pool of their own. Otherwise a scalar would be cut from a cached block of
# gigabytes, which could then neither serve its old size nor go back to the driver.
LARGE_BYTES = 1 << 20

# How many (kernel, grid) pairs keep their parameter block for the next `launch`.
MAX_PREPARED = 1024

_runtimes: "weakref.WeakSet[Runtime]" = weakref.WeakSet()


@atexit.register
def _abandon() -> None:
    keep_forever(list(_runtimes))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon)


class Runtime:
    """Launches take place under the graph's lock. Reads and waits may come from any thread."""

    def __init__(self, ordinal: int) -> None:
        self.context = context = context_of(ordinal)
        self.ordinal = ordinal
        self.multiprocessors = context.gpu.multiprocessors
        self.compute_capability = context.gpu.compute_capability
        self.enter = context.enter
        self.stream_owner = context.run(context.name, driver.new_stream)
        self.stream: int = self.stream_owner.ptr
        self._pools = [context.run(context.name, driver.new_pool, context.within) for _ in range(2)]
        self._malloc: list[Callable[[int], Buffer]] = [pool.malloc for pool in self._pools]
        self._transfers = context.run(context.name, Transfers, context, self.stream)
        self._prepared = functools.lru_cache(MAX_PREPARED)(self._prepare)
        self.on_low_memory: list[Callable[[], object]] = []
        _runtimes.add(self)

    def allocate(self, nbytes: int) -> Buffer:
        """Return memory that work on this stream may use until the last reference goes."""
        malloc = self._malloc[1 if nbytes >= LARGE_BYTES else 0]
        try:
            return malloc(nbytes)
        except (MemoryError, OverflowError):
            pass
        except driver.ERRORS as error:
            raise failure("allocate", error) from error
        for runtime in list(_runtimes):
            if runtime.ordinal == self.ordinal:
                runtime.release_cache()
        with contextlib.suppress(MemoryError, OverflowError):
            return malloc(nbytes)
        free, total = self.context.run("allocate", driver.memory_info)
        raise MemoryError(
            f"{self.context.name} is out of memory: {nbytes:,} bytes were asked for, arrays hold "
            f"{self.memory_usage()[0]:,}, and {free:,} of the GPU's {total:,} are free"
        )

    def memory_usage(self) -> tuple[int, int]:
        """Return the bytes in use, and those that the pool keeps for reuse."""
        pools = self._pools
        return sum(x.used_bytes() for x in pools), sum(x.free_bytes() for x in pools)

    def release_cache(self) -> None:
        """Hand all memory that no array uses back to the driver."""
        for drop in [*self.on_low_memory, *[pool.free_all_blocks for pool in self._pools]]:
            self.context.run("release_cache", drop)

    def upload(self, host: HostArray) -> Buffer:
        """Return a copy of the elements of ``host``, in C order."""
        buffer = self.allocate(host.nbytes)
        if host.nbytes:
            packed = host if host.flags.c_contiguous else host.copy()
            self.context.run("upload", self._transfers.write, buffer, packed)
        return buffer

    def read(self, address: int, shape: Shape, dtype: DType) -> HostArray:
        """Wait for queued work, and return a host copy of contiguous memory."""
        return self.context.run("download", self._transfers.read, address, shape, dtype)

    def copy(self, to: int, source: int, nbytes: int) -> None:
        if nbytes:
            self.context.run("copy", driver.copy, to, source, nbytes, self.stream)

    def zero(self, address: int, nbytes: int) -> None:
        if nbytes:
            self.context.run("zero", driver.zero, address, nbytes, self.stream)

    def synchronize(self) -> None:
        self.context.run("synchronize", driver.synchronize, self.stream)

    def order(self, first: int, then: int) -> None:
        """Make later work on the stream ``then`` wait for what is now queued on ``first``."""
        if first != then:
            event = self.context.run("stream", driver.Event)
            self.context.run("stream", event.record, first)
            self.context.run("stream", event.hold, then)

    def functions(self, sources: Sequence[str]) -> list[Function]:
        """Return the kernel of each source; those that are new compile in parallel."""
        return self.context.functions(sources)

    def launcher(
        self, name: str, function: Function, blocks: int, threads: int, nbytes: int, shared: int = 0
    ) -> tuple[memoryview, Callable[[], object]]:
        """Return a parameter block of ``nbytes``, and a C callable that launches with it."""
        if not 0 <= blocks <= MAX_BLOCKS:
            raise BackendFailure(name, f"{blocks:,} blocks overflow the grid of {MAX_BLOCKS:,}")
        if not 0 < threads <= MAX_THREADS:
            raise InvalidParameter(f"{name}: a block has 1 to {MAX_THREADS} threads, not {threads}")
        if nbytes > MAX_PARAMETER_BYTES:
            raise InvalidParameter(
                f"{name}: {nbytes} bytes of arguments exceed the limit of {MAX_PARAMETER_BYTES}"
            )
        if not blocks:  # CUDA refuses an empty grid.
            return memoryview(bytearray(nbytes)), tuple
        return self.context.run(name, function.bind, blocks, threads, shared, self.stream, nbytes)

    def launch(
        self,
        name: str,
        source: str,
        blocks: int,
        threads: int,
        format: str,
        *args: Any,
        shared: int = 0,
    ) -> None:
        """Run the ``kernel`` of ``source``, with ``args`` packed by ``format`` as its parameter."""
        bind, start = self._prepared(name, source, blocks, threads, format, shared)
        bind(*args)
        if events.listeners and blocks:
            with self.timed(name):
                self.context.run(name, start)
        else:
            self.context.run(name, start)

    def _prepare(
        self, name: str, source: str, blocks: int, threads: int, format: str, shared: int
    ) -> tuple[Callable[..., None], Callable[[], object]]:
        packer, function = struct.Struct(format), self.functions([source])[0]
        memory, start = self.launcher(name, function, int(blocks), threads, packer.size, shared)
        return functools.partial(packer.pack_into, memory, 0), start

    @contextlib.contextmanager
    def timed(self, name: str, nbytes: int = 0) -> Iterator[None]:
        """Report the work queued within the block to profiles, as one kernel."""
        stop = self.start_timer() if events.listeners else None
        yield
        if stop:
            events.report(events.Event("kernel", name, nbytes, stop()))

    def start_timer(self) -> Callable[[], Callable[[], float]]:
        run: Callable[..., Any] = functools.partial(self.context.run, "profile")
        began, ended = run(driver.Event, True), run(driver.Event, True)

        def stop() -> Callable[[], float]:
            run(ended.record, self.stream)
            return seconds

        def seconds() -> float:
            run(ended.wait)
            return float(run(ended.seconds_since, began))

        run(began.record, self.stream)
        return stop
