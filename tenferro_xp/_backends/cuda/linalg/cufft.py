"""cuFFT: plans, their cache, and the transforms."""

from __future__ import annotations

import ctypes
import math
import weakref
from typing import TYPE_CHECKING

from tenferro_xp._backends.cuda.linalg.library import DATA_TYPES, Library, making_room, per_runtime
from tenferro_xp._backends.cuda.linalg.stack import launch
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.catalog.linalg import IFFT, IRFFT, MAX_FFT_RANK, fft_scale
from tenferro_xp._core.form import Form
from tenferro_xp._core.layout import Layout, Shape, memoize

if TYPE_CHECKING:
    from tenferro_xp._backends.cuda.runtime import Runtime

_STATUSES = {
    1: "invalid plan",
    4: "invalid value",
    5: "internal error",
    6: "execution failed",
    7: "setup failed",
    8: "invalid size",
    16: "not supported",
    17: "missing dependency",
}
CUFFT = Library("cuFFT", _STATUSES, out_of_memory=2)

# A plan takes milliseconds to make, and holds its twiddle factors but no workspace.
MAX_PLANS = 64
_FORWARD, _INVERSE = -1, 1

# The lengths, the batch, and for the input and the output: (extents, stride, distance, data type).
_Side = tuple[Shape, int, int, int]
_Key = tuple[Shape, int, _Side, _Side]


class _Plan:
    def __init__(self, runtime: Runtime, key: _Key) -> None:
        lengths, batch, *sides = key
        handle, size = ctypes.c_int(), ctypes.c_size_t()
        CUFFT.call("cufftCreate", "p", ctypes.byref(handle))
        self.handle = handle.value
        weakref.finalize(self, CUFFT.function("cufftDestroy", "i"), self.handle).atexit = False
        CUFFT.call("cufftSetAutoAllocation", "ii", self.handle, False)
        array = ctypes.c_int64 * len(lengths)
        layouts = [arg for extents, *rest in sides for arg in (array(*extents), *rest)]
        execution = max(side[-1] for side in sides)  # The complex one of the two types.
        args = len(lengths), array(*lengths), *layouts, batch, ctypes.byref(size), execution
        CUFFT.call("cufftXtMakePlanMany", "iippllipllilpi", self.handle, *args)
        CUFFT.call("cufftSetStream", "ip", self.handle, runtime.stream)
        self.workspace = size.value


@per_runtime
def _plans(runtime: Runtime) -> dict[_Key, _Plan]:
    plans: dict[_Key, _Plan] = {}  # The least recently used comes first.
    runtime.on_low_memory.append(plans.clear)
    return plans


def _plan(runtime: Runtime, key: _Key) -> _Plan:
    plans = _plans(runtime)
    plan = plans.pop(key) if key in plans else making_room(runtime, lambda: _Plan(runtime, key))
    plans[key] = plan
    if len(plans) > MAX_PLANS:
        del plans[next(iter(plans))]
    return plan


@memoize
def _describe(form: Form) -> tuple[Layout, _Key]:
    (source,), axes = filter(None, form.operands), form.params[0]
    start, stop = axes[0], axes[-1] + 1
    inner = math.prod(source.shape[stop:])

    def side(x: Layout) -> _Side:
        extents = x.shape[start:stop]
        return extents, inner, 1 if inner > 1 else math.prod(extents), DATA_TYPES[x.dtype]

    lengths = (form.result if form.op is IRFFT else source).shape[start:stop]
    batch = math.prod(source.shape[:start]) * inner
    return source, (lengths, batch, side(source), side(form.result))


def transform(runtime: Runtime, form: Form, address: int) -> list[Buffer]:
    source, key = _describe(form)
    plan, out = _plan(runtime, key), runtime.allocate(form.result.nbytes)
    if form.op is IRFFT:
        scratch = _hermitian_copy(runtime, source, key, form.params[1], address)
        address = scratch.ptr
    elif source.dtype.kind == "f" and address % (2 * source.dtype.itemsize):
        scratch = runtime.allocate(source.nbytes)  # Real input is read in aligned pairs.
        runtime.copy(scratch.ptr, address, source.nbytes)
        address = scratch.ptr
    if plan.workspace:
        work = runtime.allocate(plan.workspace)
        CUFFT.call("cufftSetWorkArea", "ip", plan.handle, work.ptr)
    direction = _INVERSE if form.op in (IFFT, IRFFT) else _FORWARD
    args = plan.handle, address, out.ptr, direction
    CUFFT.launch(runtime, "cufftXtExec", "ippi", *args)
    return [out]


def _hermitian_copy(runtime: Runtime, source: Layout, key: _Key, norm: str, address: int) -> Buffer:
    """cuFFT overwrites the input of a real inverse, and needs the symmetry that NumPy assumes."""
    lengths = key[0]
    out, scale = runtime.allocate(source.nbytes), fft_scale(norm, True, math.prod(lengths))
    padded = (1,) * (MAX_FFT_RANK - len(lengths)) + lengths
    args = address, out.ptr, source.size, *padded, scale
    launch(runtime, "half_spectrum", source.dtype, source.size, "PP4qd", *args)
    return out
