"""The hardware, and the ceiling that a plain copy sets on it."""

import datetime
import os
import platform
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.case import Setup

# Far more than any cache holds.
COPY_BYTES = {"cuda": 1 << 30, "cpu": 1 << 26}


def describe(setup: Setup) -> dict[str, Any]:
    nbytes = COPY_BYTES[setup.device]
    name, seconds = time_gpu_copy(nbytes) if setup.device == "cuda" else time_cpu_copy(nbytes)
    return {
        "device": name,
        "cores": os.cpu_count(),
        "python": platform.python_version(),
        "date": datetime.date.today().isoformat(),
        "copy_bytes_per_second": 2 * nbytes / seconds,  # Read and written.
    }


def time_gpu_copy(nbytes: int, copies: int = 4) -> tuple[str, float]:
    from cupy.cuda import runtime

    source, target = runtime.malloc(nbytes), runtime.malloc(nbytes)
    runtime.memset(source, 0x5A, nbytes)
    times = []
    for _ in range(20):
        runtime.deviceSynchronize()
        start = perf_counter()
        for _ in range(copies):
            runtime.memcpyAsync(target, source, nbytes, runtime.memcpyDeviceToDevice, 0)
        runtime.deviceSynchronize()
        times.append((perf_counter() - start) / copies)
    runtime.free(source)
    runtime.free(target)
    return runtime.getDeviceProperties(0)["name"].decode(), min(times)


def time_cpu_copy(nbytes: int) -> tuple[str, float]:
    source, target = np.ones((2, nbytes), np.uint8)
    start = perf_counter()
    target[...] = source
    return f"{platform.machine()} CPU", perf_counter() - start
