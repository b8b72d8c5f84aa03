"""What the runtimes of one GPU share: its CUDA context, and the kernels loaded into it."""

import ctypes
import functools
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tenferro_xp._backends.cuda import compiler, discovery, driver
from tenferro_xp._core.errors import BackendFailure, InvalidDevice

T = TypeVar("T")

# A loaded kernel takes some 10 KB on either side. One that is dropped reloads from disk.
MAX_LOADED = 2048

_OUT_OF_MEMORY, _INVALID_DEVICE = 2, 101


def failure(name: str, error: BaseException) -> Exception:
    """Return our exception for an error that the driver raised during the operation ``name``."""
    status = getattr(error, "status", None)
    if status == _INVALID_DEVICE:
        return InvalidDevice(f"{name}: {error}")
    if status == _OUT_OF_MEMORY:
        return MemoryError(f"{name}: {error}")
    return BackendFailure(name, str(error))


class Context:
    def __init__(self, ordinal: int) -> None:
        self.name = f"cuda:{ordinal}"
        self.ordinal = ordinal
        self.gpu = discovery.require(ordinal)
        if reason := discovery.too_old(self.gpu):
            raise BackendFailure(self.name, reason)
        try:
            self._handle = driver.primary_context(ordinal)
        except driver.ERRORS as error:
            raise failure(self.name, error) from error
        self._current = driver.current_context
        self._ready: int | None = self._handle  # None sends `enter` down its slow path.
        self._returned: list[object] = []
        self._loaded: OrderedDict[str, driver.Function] = OrderedDict()
        keep_forever(self)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._disown)

    def enter(self) -> Callable[[], object] | None:
        """Make the context current in this thread. Return what undoes that, if anything."""
        current = self._current()
        if current == self._ready:
            return None
        driver.set_context(self._handle)
        self._ready = self._handle
        if count := len(self._returned):
            driver.synchronize_device()
            del self._returned[:count]
        # A thread with no context means the first GPU to every library, so that one can stay.
        if current == self._handle or not (current or self.ordinal):
            return None
        return functools.partial(driver.set_context, current)

    def within(self, function: Callable[..., T], *args: Any) -> T:
        leave = self.enter()
        try:
            return function(*args)
        finally:
            if leave:
                leave()

    def run(self, name: str, function: Callable[..., T], *args: Any) -> T:
        """Call ``function`` within the context, and turn the driver's errors into ours."""
        leave = None
        try:
            leave = self.enter()
            return function(*args)
        except driver.ERRORS as error:
            raise failure(name, error) from error
        finally:
            if leave:
                leave()

    def take_back(self, memory: object) -> None:
        """Keep ``memory`` until all streams are idle, which the next `enter` waits for.

        Another library has let go of it, perhaps with work still queued on a stream that no longer
        has a valid handle, and perhaps from a thread in which CUDA must not be called.
        """
        self._returned.append(memory)
        self._ready = None

    def functions(self, sources: Sequence[str]) -> list[driver.Function]:
        if missing := [source for source in dict.fromkeys(sources) if source not in self._loaded]:
            binaries = compiler.binaries(missing, self.gpu.compute_capability)
            for source, binary in zip(missing, binaries, strict=True):
                self._loaded[source] = self.run("load", driver.Function, binary)
        found = [self._loaded[source] for source in sources]
        for source in sources:
            self._loaded.move_to_end(source)
        while len(self._loaded) > MAX_LOADED:
            self.run("unload", driver.synchronize_device)  # It may still be queued.
            self._loaded.popitem(last=False)
        return found

    def _disown(self) -> None:
        """Refuse all work in a forked child, where a call to CUDA would fail or hang."""

        def refuse() -> int:
            raise BackendFailure(self.name, discovery.FORKED)

        self._current = refuse


def keep_forever(resource: object) -> None:
    """Leave it to the end of the process: CUDA cannot be trusted at exit, or after a fork."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(resource))


_contexts: dict[int, Context] = {}
_creating = threading.Lock()


def context_of(ordinal: int) -> Context:
    if discovery.is_forked():
        raise BackendFailure(f"cuda:{ordinal}", discovery.FORKED)
    with _creating:
        if ordinal not in _contexts:
            _contexts[ordinal] = Context(ordinal)
        return _contexts[ordinal]
