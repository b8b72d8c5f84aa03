"""Stands in for tenferro_xp._backends.cuda.driver. Device addresses are host addresses.

Work runs at once, so streams only leave a trace in `log`. As on a GPU, a call fails unless its
context is current.
"""

import _ctypes
import collections
import ctypes
import functools
import gc
import itertools
import threading
import time
import weakref

import numpy as np

from tests.emulator import toolchain

VERSION = "14.2.0"
CUDA_MAJOR = 13

GPU_BYTES = 16 << 30
MAX_SHARED = 232_448
GUARD_BYTES = 256
# Fresh memory reads as NaN or -1. Only the ends of a large block are filled: it may never be used.
POISON, MAX_POISONED, GUARD = 0xFF, 32 << 20, b"\xa5" * GUARD_BYTES

memory_limit = GPU_BYTES  # For each GPU, cached blocks included. Tests lower it.
log = collections.deque(maxlen=1000)  # ("wait", stream, for stream) and ("synchronize", stream).
overruns = []  # Writes outside a block, found when it was freed.

_libc = ctypes.CDLL(None)
_libc.aligned_alloc.restype, _libc.aligned_alloc.argtypes = ctypes.c_void_p, [ctypes.c_size_t] * 2
_libc.free.argtypes = [ctypes.c_void_p]
_pools = weakref.WeakSet()
_blocks = {}  # Address: (bytes, ordinal, whether it is pinned host memory).
_streams = {}  # Handle: context.
_handles = itertools.count(0x1000, 0x10)


class CudaError(RuntimeError):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


ERRORS = (CudaError,)


class _Thread(threading.local):
    context = 0


_thread = _Thread()


def current_context():
    return _thread.context


def set_context(context):
    _thread.context = context


def primary_context(ordinal):
    return ordinal + 1


def _ordinal():
    if not _thread.context:
        raise CudaError(201, "invalid device context")
    return _thread.context - 1


def _check_context(context):
    if _ordinal() != context - 1:
        raise CudaError(400, "invalid resource handle: it belongs to another context")


def _check_stream(stream):
    _check_context(_streams.get(stream, _thread.context))


class _Stream:
    def __init__(self):
        self.ptr = next(_handles)
        _streams[self.ptr] = primary_context(_ordinal())


new_stream = _Stream


def synchronize(stream):
    _check_stream(stream)
    log.append(("synchronize", stream))
    if overruns:
        raise CudaError(700, overruns.pop())


def synchronize_device():
    synchronize(None)


class Event:
    def __init__(self, timed=False):
        self._context = primary_context(_ordinal())

    def record(self, stream):
        _check_context(self._context)
        _check_stream(stream)
        self._stream, self._time = stream, time.perf_counter()

    def hold(self, stream):
        log.append(("wait", stream, self._stream))

    def wait(self):
        pass

    def seconds_since(self, start):
        return self._time - start._time


class _Block:
    """Memory between two guards, which are checked when it is freed."""

    ptr = 0

    def __init__(self, nbytes, ordinal, pool=None):
        self.nbytes, self._pool = nbytes, pool
        if nbytes:
            base = _libc.aligned_alloc(256, (nbytes + 2 * GUARD_BYTES + 255) // 256 * 256)
            if not base:
                raise MemoryError
            self.ptr, poisoned = base + GUARD_BYTES, min(nbytes, MAX_POISONED)
            ctypes.memset(self.ptr, POISON, poisoned)
            ctypes.memmove(base, GUARD, GUARD_BYTES)
            ctypes.memmove(self.ptr + nbytes, GUARD, GUARD_BYTES)
            _blocks[self.ptr] = (nbytes, ordinal, pool is None)
            if pool:
                pool.used += nbytes

    def __del__(self, ctypes=ctypes, free=_libc.free, blocks=_blocks, guard=GUARD):
        if not self.ptr:
            return
        for side, at in (("before", self.ptr - len(guard)), ("after", self.ptr + self.nbytes)):
            if (ctypes.c_char * len(guard)).from_address(at).raw != guard:
                overruns.append(f"illegal address: a write {side} a block of {self.nbytes} bytes")
        if self._pool:
            self._pool.used -= self.nbytes
            self._pool.cached += self.nbytes
        del blocks[self.ptr]
        ctypes.memset(self.ptr, 0xFF, min(self.nbytes, 1 << 20))  # So that a later use shows.
        free(self.ptr - len(guard))


class _Pool:
    """Counts freed bytes as cached, but reuses no block: each has guards of its own."""

    def __init__(self, within_context):
        self.ordinal, self.used, self.cached = _ordinal(), 0, 0
        _pools.add(self)

    def malloc(self, nbytes):
        reused = min(self.cached, nbytes)
        if nbytes - reused > _free_bytes(self.ordinal):
            gc.collect()
            reused = self.cached = 0
            if nbytes > _free_bytes(self.ordinal):
                raise MemoryError
        self.cached -= reused
        return _Block(nbytes, self.ordinal, self)

    def used_bytes(self):
        return self.used

    def free_bytes(self):
        return self.cached

    def free_all_blocks(self):
        self.cached = 0


new_pool = _Pool


def _free_bytes(ordinal):
    taken = sum(pool.used + pool.cached for pool in list(_pools) if pool.ordinal == ordinal)
    return max(memory_limit - taken, 0)


def memory_info():
    return _free_bytes(_ordinal()), memory_limit


def pinned(nbytes):
    return _Block(nbytes, _ordinal())


def _find(address):
    for start, (nbytes, ordinal, is_pinned) in _blocks.copy().items():
        if start <= address < start + nbytes:
            return ordinal, is_pinned
    return None, False


def is_pageable(address):
    return not _blocks.get(address, (0, 0, False))[2]


def gpu_holding(address):
    return _find(address)[0]


def copy(to, source, nbytes, stream):
    _check_stream(stream)
    ctypes.memmove(to, source, nbytes)


def zero(address, nbytes, stream):
    _check_stream(stream)
    ctypes.memset(address, 0, nbytes)


class Function:
    def __init__(self, binary):
        self._context = primary_context(_ordinal())
        self._launch = toolchain.machine().emulated_launch
        library = toolchain.load(binary)
        self._entry = ctypes.cast(library.emulated_entry, ctypes.c_void_p).value
        self._nbytes = library.emulated_parameter_bytes()
        weakref.finalize(self, _ctypes.dlclose, library._handle).atexit = False

    def bind(self, blocks, threads, shared, stream, nbytes):
        _check_context(self._context)
        if shared > MAX_SHARED:
            raise CudaError(1, f"invalid argument: {shared} bytes of shared memory")
        if not nbytes <= self._nbytes < nbytes + 16:
            raise CudaError(1, f"{nbytes} bytes are packed for a parameter of {self._nbytes}")
        block = _Block(self._nbytes, None)
        memory = (ctypes.c_char * nbytes).from_address(block.ptr)
        memory.owner = block
        start = functools.partial(self._start, block, blocks, threads, shared, stream)
        return memoryview(memory).cast("B"), start

    def _start(self, block, blocks, threads, shared, stream):
        _check_context(self._context)
        _check_stream(stream)
        if fault := self._launch(self._entry, block.ptr, blocks, threads, shared):
            raise CudaError(719, fault.decode())


def view(address, dtype, n):
    """Return ``n`` elements of device memory as a NumPy array."""
    return np.frombuffer((ctypes.c_char * (n * dtype.itemsize)).from_address(address), dtype)


def sort(runtime, dtype, address, n):
    with runtime.timed("radix_sort"):
        view(address, np.dtype(dtype), n).sort(kind="stable")


def argsort(runtime, dtype, index_address, key_address, n):
    with runtime.timed("radix_sort"):
        keys = view(key_address, np.dtype(dtype), n)
        order = view(index_address, np.dtype("int64"), n)
        order[:] = np.argsort(keys, kind="stable")
        keys[:] = keys[order]
