"""From CUDA source to binaries: out of the disk cache where it has them, else compiled."""

import functools
import hashlib
import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from tenferro_xp._backends.cuda import cache, nvrtc
from tenferro_xp._core import events

T = TypeVar("T")

KERNELS = Path(__file__).with_name("kernels")

# NVRTC scales to about this many threads, and so do copies between host buffers.
MAX_THREADS = 8
_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
THREADS = min(MAX_THREADS, _cores or 1)

# What has `version`, `identity` and `build`. The tests' emulator puts g++ here.
toolchain: Any = nvrtc

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"]+)"', re.MULTILINE)


def compile_cubin(source: str, arch: int) -> bytes:
    """Compile with NVRTC for a compute capability such as 90. Needs no GPU, and uses no cache."""
    return nvrtc.build(source, headers(source), arch)


def binaries(sources: Sequence[str], arch: int) -> list[bytes]:
    """Return a binary for each source. Those that are not cached compile side by side."""
    keys = [_key(source, arch) for source in sources]
    found = [cache.load(key) for key in keys]
    missing = [k for k, binary in enumerate(found) if not binary]

    def build(k: int) -> float:
        began = time.perf_counter()
        found[k] = toolchain.build(sources[k], headers(sources[k]), arch)
        cache.store(keys[k], found[k])
        return time.perf_counter() - began

    for k, seconds in zip(missing, _in_parallel(build, missing), strict=True):
        took = functools.partial(float, seconds)
        events.report(events.Event("compilation", keys[k][:12], len(found[k]), took))
    return found


def headers(source: str) -> dict[str, str]:
    """Return the text of each file under kernels/ that ``source`` includes, at any depth."""
    found: dict[str, str] = {}
    wanted = _INCLUDE.findall(source)
    while wanted:
        if (name := wanted.pop()) not in found:
            found[name], included = _header(name)
            wanted += included
    return found


@functools.cache
def _header(name: str) -> tuple[str, list[str]]:
    text = (KERNELS / name).read_text(encoding="utf-8")
    return text, _INCLUDE.findall(text)


def _key(source: str, arch: int) -> str:
    parts = [toolchain.identity(), str(arch), source, *headers(source).values()]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def can_use_threads() -> bool:
    """Executors refuse work once the main thread has ended, though other threads may go on."""
    return threading.main_thread().is_alive()


def _in_parallel(function: Callable[[int], T], items: Sequence[int]) -> Iterable[T]:
    if len(items) < 2 or not can_use_threads():
        return map(function, items)
    with ThreadPoolExecutor(THREADS, "tenferro-compile") as threads:
        return list(threads.map(function, items))
