"""Copies between host and device, from any number of threads.

The driver copies pageable memory on one thread, at a fraction of the bus's speed. So a large
transfer is cut into chunks, which several threads move through pinned buffers of their own.
"""

import ctypes
import functools
import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from tenferro_xp._backends.cuda import driver
from tenferro_xp._backends.cuda.compiler import THREADS, can_use_threads
from tenferro_xp._backends.cuda.context import Context, keep_forever
from tenferro_xp._core.backend import Buffer, HostArray
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.layout import Shape, ceil_div

# Long enough to hide the calls for a chunk, short enough to stay in a core's cache. A GPU's
# pinned memory is bounded by two of these for each thread.
CHUNK_BYTES = 2 << 20
# Below this, waking the threads costs more than they save.
MIN_STAGED_BYTES = 2 << 20
# A read up to this size lands in pinned memory, which spares the driver's own staging.
SMALL_READ_BYTES = 256 << 10

Chunks = Iterator[tuple[int, int, int]]  # Host address, device address, bytes.


class _Stage:
    """A pinned buffer, and the point in a stream after which the GPU is done with it."""

    def __init__(self) -> None:
        self.memory = driver.pinned(CHUNK_BYTES)
        self.idle = driver.Event()
        keep_forever(self)


class _Lane(threading.local):
    """Each thread has two stages, so that it works on one while the GPU works on the other."""

    stages: list[_Stage] | None = None


@functools.cache
def _workers(context: Context) -> tuple[ThreadPoolExecutor, _Lane]:
    return ThreadPoolExecutor(THREADS, "tenferro-transfer"), _Lane()


class Transfers:
    """The transfers of one stream. Its context must be current."""

    def __init__(self, context: Context, stream: int) -> None:
        self._context = context
        self._stream = stream
        self._pinned = driver.pinned(SMALL_READ_BYTES)
        # Taken by whichever thread is reading; another that comes meanwhile does without.
        self._landing = [(ctypes.c_char * SMALL_READ_BYTES).from_address(self._pinned.ptr)]

    def write(self, buffer: Buffer, host: HostArray) -> None:
        """Copy a C-contiguous array to the device. It may be changed once this returns."""
        address, nbytes = host.ctypes.data, host.nbytes
        pageable = driver.is_pageable(address)
        if pageable and nbytes >= MIN_STAGED_BYTES and can_use_threads():
            self._stage(self._send, host, buffer.ptr, buffer)
        else:
            driver.copy(buffer.ptr, address, nbytes, self._stream)
            if not pageable:  # The GPU reads this memory itself, later.
                driver.synchronize(self._stream)

    def read(self, address: int, shape: Shape, dtype: DType) -> HostArray:
        """Wait for queued work, and return a copy of contiguous device memory."""
        nbytes = math.prod(shape) * dtype.itemsize
        if 0 < nbytes <= SMALL_READ_BYTES:
            try:
                landing: Any = self._landing.pop()
            except IndexError:
                pass
            else:
                try:
                    driver.copy(self._pinned.ptr, address, nbytes, self._stream)
                    driver.synchronize(self._stream)
                    return np.ndarray(shape, dtype, landing).copy()
                finally:
                    self._landing.append(landing)
        host = np.empty(shape, dtype)
        if nbytes >= MIN_STAGED_BYTES and can_use_threads():
            self._stage(self._receive, host, address, None)
        elif nbytes:
            driver.copy(host.ctypes.data, address, nbytes, self._stream)
            driver.synchronize(self._stream)
        return host

    def _stage(
        self,
        move: Callable[[list[_Stage], Chunks], None],
        host: HostArray,
        address: int,
        target: Buffer | None,
    ) -> None:
        base, nbytes = host.ctypes.data, host.nbytes
        step = min(CHUNK_BYTES, ceil_div(nbytes, THREADS * 4096) * 4096)  # Whole pages.
        # One iterator serves all threads, so a slow one just takes fewer chunks.
        chunks = iter(
            [(base + k, address + k, min(step, nbytes - k)) for k in range(0, nbytes, step)]
        )
        threads, lane = _workers(self._context)

        def work(*alive: object) -> None:  # Ctrl-C must not free what a thread still writes to.
            lane.stages = lane.stages or [_Stage(), _Stage()]
            move(lane.stages, chunks)

        within = self._context.within
        for job in [threads.submit(within, work, host, target) for _ in range(THREADS)]:
            job.result()

    def _send(self, stages: list[_Stage], chunks: Chunks) -> None:
        for host, device, nbytes in chunks:
            stages.reverse()
            stage = stages[0]
            stage.idle.wait()
            ctypes.memmove(stage.memory.ptr, host, nbytes)
            driver.copy(device, stage.memory.ptr, nbytes, self._stream)
            stage.idle.record(self._stream)

    def _receive(self, stages: list[_Stage], chunks: Chunks) -> None:
        def deliver(stage: _Stage, host: int, nbytes: int) -> None:
            stage.idle.wait()
            ctypes.memmove(host, stage.memory.ptr, nbytes)

        arriving = None
        for host, device, nbytes in chunks:
            stages.reverse()
            stage = stages[0]
            stage.idle.wait()  # Another stream's upload may still be reading it.
            driver.copy(stage.memory.ptr, device, nbytes, self._stream)
            stage.idle.record(self._stream)
            if arriving:
                deliver(*arriving)
            arriving = stage, host, nbytes
        if arriving:
            deliver(*arriving)
