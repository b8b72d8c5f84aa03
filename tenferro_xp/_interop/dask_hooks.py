"""What Dask asks of a chunk: a token, a size, and to be computed when its task ends.

`import dask` calls `install`, through an entry point. Nothing here imports Dask before then.
"""

import importlib
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import numpy as np

import tenferro_xp as xp
from tenferro_xp._api import host, primitives
from tenferro_xp._array import Array
from tenferro_xp._core.errors import GpuError
from tenferro_xp._graph import backlog
from tenferro_xp._graph.node import IMMEDIATE, lock

# Up to here a download costs less than compiling the kernel that hashes.
MAX_HOST_HASH = 1 << 16
# More than any worker's memory limit.
UNSTORABLE = 1 << 60

_BACKEND = "tenferro_xp._interop.dask_backend"
_CONTAINERS = {list, tuple, dict}


def install(sizeof: Any) -> None:
    """Register with Dask's core. It is still being imported, so `dask.array` is out of reach."""
    from dask.callbacks import Callback

    sizeof.register(Array, size)
    Callback(posttask=_after_local_task).register()  # type: ignore[no-untyped-call]


def register() -> None:
    """Register with all of Dask that is in use, also if our entry points are not installed."""
    install(importlib.import_module("dask.sizeof").sizeof)
    if "dask.array" in sys.modules:
        importlib.import_module(_BACKEND)


def give_way(types: Iterable[type], again: Callable[[], Any]) -> Any:
    """Return `NotImplemented`, unless a Dask array has just declined for not knowing our type.

    Dask has no entry point for types of chunk, so this can be the first that we hear of it.
    """
    dask_array = getattr(sys.modules.get("dask.array"), "Array", None)
    if _BACKEND in sys.modules or dask_array not in set(types):
        return NotImplemented
    register()
    return again()


def token(x: Array) -> Hashable:
    """Return what identifies the present values of ``x``, in any process."""
    from dask.tokenize import normalize_token

    register()
    if not x.size:
        values = None
    elif x.nbytes <= MAX_HOST_HASH or not x._layout.backend.defers:
        values = normalize_token(np.ascontiguousarray(host.to_host(x, "host read")))
    else:
        values = _digest(x)
    return "tenferro_xp.Array", str(x.device), x.dtype.name, x.shape, values


def _digest(x: Array) -> tuple[int, ...]:
    """Return 128 bits that depend on every bit of ``x`` and on its place."""
    words = xp.reshape(primitives.packed(x), (-1,)).view(f"u{min(x.itemsize, 8)}")
    places = xp.arange(words.size, dtype=xp.uint64, device=x.device)
    sums = xp.stack([xp.sum(_mix(_mix(places + seed) ^ words)) for seed in (1 << 62, 1 << 63)])
    del words, places  # Or they would be stored.
    return tuple(host.to_host(sums, "host read").tolist())


def _mix(z: Array) -> Array:
    """SplitMix64's finalizer: a bijection in which each bit affects all others."""
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return z ^ (z >> 31)


def size(x: Array) -> int:
    """Evaluate ``x`` and return its bytes. A worker asks this before it reports a task done."""
    register()
    try:
        _finish([x])
    except (MemoryError, GpuError):
        # Dask ignores an error here. But it asks again as it stores the result, writes straight to
        # disk what exceeds its memory, and fails the task if that fails too.
        if not _is_in_task():
            return UNSTORABLE
    return min(x.nbytes, _stored_bytes(x))


def _is_in_task() -> bool:
    """Whether this thread runs a worker's task, whose size goes to the scheduler."""
    worker = sys.modules.get("distributed.worker")
    return worker is not None and hasattr(worker.thread_state, "key")


def _after_local_task(key: object, result: object, *_: object) -> None:
    if backlog.recent:  # Otherwise nothing is pending, and others' results need no search.
        _finish(list(_arrays_in(result)))


def _arrays_in(value: Any) -> Iterator[Array]:
    if isinstance(value, Array):
        yield value
    elif type(value) in _CONTAINERS:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _arrays_in(item)


def _finish(arrays: list[Array]) -> None:
    for x in arrays:
        if 2 * x.nbytes <= _stored_bytes(x):
            _drop_the_rest(x)
    xp.evaluate(*arrays)


def _drop_the_rest(x: Array) -> None:
    """Give a small view its own memory, if nothing else can tell, so the rest is never computed."""
    with lock:
        alone = sys.getrefcount(x._storage) == 2  # The array, and the argument.
        if alone and x._storage.node.depth < IMMEDIATE and x._layout.writable:
            part = primitives.copy(x)
            x._storage, x._layout = part._storage, part._layout


def _stored_bytes(x: Array) -> int:
    return x._storage.node.form.result.nbytes
