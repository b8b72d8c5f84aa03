"""Loading NVIDIA's libraries and calling them through ctypes.

CuPy's own bindings differ between its versions, and lack the 64-bit and several batched calls.
"""

from __future__ import annotations

import ctypes
import functools
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from tenferro_xp._core import dtypes, events
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.errors import BackendFailure

if TYPE_CHECKING:
    from tenferro_xp._backends.cuda.runtime import Runtime

T = TypeVar("T")

# A signature has a letter for each argument. Enumerations are int.
C_TYPES: dict[str, Any] = {
    "p": ctypes.c_void_p,
    "i": ctypes.c_int,
    "l": ctypes.c_int64,
    "z": ctypes.c_size_t,
    "c": ctypes.c_byte,
}

# cudaDataType, and the letter that BLAS puts in the name of a function.
DATA_TYPES: dict[DType, int] = {
    dtypes.FLOAT32: 0,
    dtypes.FLOAT64: 1,
    dtypes.FLOAT16: 2,
    dtypes.COMPLEX64: 4,
    dtypes.COMPLEX128: 5,
}
LETTERS: dict[DType, str] = {
    dtypes.FLOAT32: "S",
    dtypes.FLOAT64: "D",
    dtypes.COMPLEX64: "C",
    dtypes.COMPLEX128: "Z",
}

_CURE = 'pip install --upgrade "cupy-cuda13x[ctk]" (or "cupy-cuda12x[ctk]" for CUDA 12)'


@functools.cache
def _load(name: str) -> ctypes.CDLL:
    from cuda import pathfinder

    try:
        return ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib(name.lower()).abs_path)
    except (RuntimeError, OSError) as error:
        raise BackendFailure(name, f"{name} could not be loaded; run {_CURE}") from error


def find_symbol(library: str, symbol: str, prototype: Any) -> Any:
    """Return a foreign function, or raise AttributeError. The tests' emulator replaces this."""
    return prototype((symbol, _load(library)))


class Library:
    """One library, loaded at its first call. ``statuses`` words its error codes."""

    def __init__(self, name: str, statuses: dict[int, str], out_of_memory: int) -> None:
        self.name, self.statuses, self.out_of_memory = name, statuses, out_of_memory
        self.function = functools.cache(self._bind)

    def _bind(self, symbol: str, signature: str) -> Any:
        prototype = ctypes.CFUNCTYPE(ctypes.c_int, *[C_TYPES[letter] for letter in signature])
        try:
            return find_symbol(self.name, symbol, prototype)
        except AttributeError:
            reason = f"this {self.name} is too old to have {symbol}; run {_CURE}"
            raise BackendFailure(self.name, reason) from None

    def call(self, symbol: str, signature: str, *args: Any) -> None:
        if status := self.function(symbol, signature)(*args):
            raise self.error(symbol, status)

    def launch(self, runtime: Runtime, symbol: str, signature: str, *args: Any) -> None:
        """Call a function that queues work, which profiles then show."""
        if events.listeners:
            with runtime.timed(symbol):
                self.call(symbol, signature, *args)
        elif status := self.function(symbol, signature)(*args):
            raise self.error(symbol, status)

    def error(self, symbol: str, status: int) -> Exception:
        if status == self.out_of_memory:
            return MemoryError(f"{self.name} ran out of device memory in {symbol}")
        meaning = self.statuses.get(status, "unknown")
        return BackendFailure(self.name, f"{symbol} returned status {status} ({meaning})")

    def create(self, runtime: Runtime, create: str, destroy: str) -> int:
        """Return a new opaque object that lives as long as ``runtime``."""
        handle = ctypes.c_void_p()
        making_room(runtime, lambda: self.call(create, "p", ctypes.byref(handle)))
        # At exit the driver may be gone already, and frees everything anyway.
        weakref.finalize(runtime, self.function(destroy, "p"), handle.value).atexit = False
        return handle.value or 0


def making_room(runtime: Runtime, make: Callable[[], T]) -> T:
    """Retry once after releasing our caches: the libraries' own objects do not come from the pool.

    They report a lack of memory under several codes.
    """
    try:
        return make()
    except (MemoryError, BackendFailure):
        runtime.release_cache()
    return make()


def per_runtime(make: Callable[[Runtime], T]) -> Callable[[Runtime], T]:
    """Cache what a function makes for a runtime, without keeping that runtime alive."""
    made: weakref.WeakKeyDictionary[Runtime, T] = weakref.WeakKeyDictionary()

    def get(runtime: Runtime) -> T:
        try:
            return made[runtime]
        except KeyError:
            return made.setdefault(runtime, make(runtime))

    return get
