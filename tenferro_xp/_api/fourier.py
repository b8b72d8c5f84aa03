"""Any Fourier transform, as views, copies that fuse, and the calls that a backend can take."""

import itertools
import math
from typing import Any, NamedTuple

from tenferro_xp._api.arguments import as_array, as_axes, as_ints
from tenferro_xp._api.manipulation import narrow
from tenferro_xp._api.primitives import cast, copy, emit, fill, overlay, unary, view
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.elementwise import CONJ, REAL_PART
from tenferro_xp._core.catalog.linalg import FFT, IFFT, IRFFT, MAX_FFT_RANK, RFFT, fft_scale
from tenferro_xp._core.dtypes import FLOAT64, DType, to_complex, to_real
from tenferro_xp._core.form import Form, make_form
from tenferro_xp._core.layout import Layout, Shape, c_strides, contiguous, memoize, memory_order
from tenferro_xp._core.op import Op

# From this many elements, half a transform of real input and its mirror image beat a complex one.
MIN_MIRRORED = 1 << 18
# With fewer transforms side by side, reading them in place is slower than transposing first.
MIN_INTERLEAVED = 32

_complex = memoize(to_complex)


class _Plan(NamedTuple):
    op: Op
    axes: Shape  # Those that are longer than 1. A real transform halves the last.
    lengths: Shape  # The shape that is transformed, with the whole length of a halved axis.
    source: Shape  # What the input is trimmed or padded to.
    dtype: DType  # What it is cast to.
    result: Layout
    points: int


def transform(name: str, op: Op, x: Any, lengths: Any, axes: Any, norm: str) -> Array:
    """Apply ``op``. ``lengths`` and ``axes`` are the standard's ``s`` and ``axes``."""
    x = as_array(name, x)
    if norm not in ("backward", "ortho", "forward", None):
        raise ValueError(f"{name}: norm must be 'backward', 'ortho' or 'forward', not {norm!r}")
    lengths = None if lengths is None else as_ints(name, "a length", lengths)
    axes = None if axes is None else as_ints(name, "an axis", axes)
    plan = _plan(name, op, x._layout, lengths, axes)
    result = plan.result
    if not x._layout.size:
        return fill(result.shape, 0, result.dtype, result.backend)
    if x._layout.shape != plan.source:
        x = _resized(x, plan.source)
    if not plan.axes:
        x = copy(x, to_complex(plan.dtype))
    elif result.backend.defers:
        x = _in_stages(plan, x, norm or "backward")
    else:
        x = _stage(plan.op, cast(x, plan.dtype), plan.axes, plan.lengths, norm or "backward")
    return x if x._layout.dtype is result.dtype else unary(REAL_PART, x)


@memoize
def _plan(name: str, op: Op, x: Layout, given: Shape | None, axes: Shape | None) -> _Plan:
    if axes is None and given is not None:
        axes = tuple(range(-len(given), 0))
    axes = as_axes(name, axes, x.ndim)
    if given is not None and len(given) != len(axes):
        raise ValueError(f"{name}: s {given} and axes {axes} differ in length")
    halved = op in (RFFT, IRFFT)
    if halved and not axes:
        raise ValueError(f"{name}: at least one axis must be transformed")
    if op is RFFT and x.dtype.kind == "c":
        raise TypeError(f"{name}: not defined for {x.dtype}; it takes real dtypes")
    whole = list(x.shape)
    if op is IRFFT:
        whole[axes[-1]] = 2 * whole[axes[-1]] - 2
    for axis, length in zip(axes, given or (-1,) * len(axes), strict=True):
        whole[axis] = whole[axis] if length == -1 else length
        if whole[axis] < 1:
            raise ValueError(f"{name}: cannot transform {whole[axis]} points along axis {axis}")
    lengths = tuple(whole)
    half = _halved(lengths, axes[-1]) if halved else lengths
    spectrum = to_complex(FLOAT64 if x.dtype.kind in "biu" else x.dtype)
    real = to_real(spectrum)
    result = contiguous(*((lengths, real) if op is IRFFT else (half, spectrum)), x.backend)
    source, dtype = (half, spectrum) if op is IRFFT else (lengths, spectrum)
    if op is not IRFFT and x.dtype.kind != "c":
        dtype = real
    if halved and lengths[axes[-1]] == 1:
        op = FFT if op is RFFT else IFFT
    points = math.prod([lengths[k] for k in axes])
    return _Plan(
        op, tuple(k for k in axes if lengths[k] > 1), lengths, source, dtype, result, points
    )


def _halved(shape: Shape, axis: int) -> Shape:
    return (*shape[:axis], shape[axis] // 2 + 1, *shape[axis + 1 :])


def _resized(x: Array, shape: Shape) -> Array:
    """Trim ``x``, or pad it with zeros, at the end of each axis."""
    layout = x._layout
    x = view(x, layout.view(map(min, layout.shape, shape), layout.strides, layout.offset))
    if x.shape == shape:
        return x
    zeros, origin = fill(shape, 0, layout.dtype, layout.backend), (0,) * len(shape)
    return overlay((zeros, x), (origin, origin), shape, layout.dtype)


def _in_stages(plan: _Plan, x: Array, norm: str) -> Array:
    op, axes, lengths = plan.op, plan.axes, plan.lengths
    inverse = op is IFFT or op is IRFFT
    if op is IRFFT:
        if len(axes) > MAX_FFT_RANK:
            first = axes[:-MAX_FFT_RANK]
            points = math.prod([lengths[k] for k in first])
            x = _in_stages(plan._replace(op=IFFT, axes=first, points=points), x, norm)
        return _stage(op, cast(x, plan.dtype), axes[-MAX_FFT_RANK:], lengths, norm)
    scale = fft_scale(norm, inverse, plan.points)
    large = x._layout.size >= MIN_MIRRORED and len(axes) <= MAX_FFT_RANK
    if op is not RFFT and plan.dtype.kind == "f" and large and min(lengths[k] for k in axes) > 2:
        x = _mirrored(cast(x, plan.dtype), axes, inverse)
    else:
        x = cast(x, plan.dtype if op is RFFT else _complex(plan.dtype))
        while axes:
            x = _stage(op, x, axes[-MAX_FFT_RANK:], lengths, "forward" if inverse else "backward")
            op, axes = IFFT if inverse else FFT, axes[:-MAX_FFT_RANK]
    return x if scale == 1 else x * scale


def _mirrored(x: Array, axes: Shape, inverse: bool) -> Array:
    """Return the whole unscaled transform of real ``x``: X[-i, -j] is the conjugate of X[i, j]."""
    shape, (*others, last) = x.shape, sorted(axes)
    half = _stage(RFFT, x, (*others, last), shape, "backward")
    tail = narrow(half, last, (shape[last] - 1) // 2, (shape[last] - 1) // 2, -1)
    pieces, starts = [unary(CONJ, half) if inverse else half], [(0,) * len(shape)]
    for flipped in itertools.product((0, 1), repeat=len(others)):
        piece, start = tail, [0] * len(shape)
        start[last] = half.shape[last]
        for axis, flip in zip(others, flipped, strict=True):
            n, start[axis] = shape[axis], flip
            piece = narrow(piece, axis, n - 1, n - 1, -1) if flip else narrow(piece, axis, 0, 1)
        pieces.append(piece if inverse else unary(CONJ, piece))
        starts.append(tuple(start))
    return overlay(pieces, starts, shape, half.dtype)


def _stage(op: Op, x: Array, axes: Shape, lengths: Shape, norm: str) -> Array:
    """Make one call of a primitive."""
    source, form, result = _arrange(op, x._layout, axes, lengths, norm)
    if source is not None:
        x = copy(view(x, source), order="C")
    return emit(form, (x,), result)


@memoize
def _arrange(
    op: Op, x: Layout, axes: Shape, lengths: Shape, norm: str
) -> tuple[Layout | None, Form, Layout]:
    """Return the view to copy first, if any, then the form and the view of its result.

    The axes stay in memory order if the primitive is fast that way; otherwise they move to the end.
    """
    order = [k for k in memory_order(x) if x.shape[k] > 1]
    moved = [k for k in order if k in axes]
    if halved := op in (RFFT, IRFFT):
        moved.sort(key=lambda k: k == axes[-1])
    inner = math.prod([x.shape[k] for k in order[len(moved) :]])
    strided = not halved and order[: len(moved)] == moved and inner >= MIN_INTERLEAVED
    if x.backend.defers and not strided:
        order = [k for k in order if k not in axes] + moved
    shape = lengths if op is IRFFT else _halved(x.shape, axes[-1]) if op is RFFT else x.shape
    stored = tuple(shape[k] for k in order)
    strides = dict(zip(order, c_strides(stored), strict=True))
    dtype = to_real(x.dtype) if op is IRFFT else to_complex(x.dtype)
    result = contiguous(stored, dtype, x.backend)
    source = operand = x.permute(order)
    if x.backend.defers and not source.contiguous:
        operand = contiguous(source.shape, x.dtype, x.backend)
    params = tuple(map(order.index, moved)), norm
    form = make_form(op, (operand,), (x.dtype, dtype), (result,), params)
    result = result.view(shape, [strides.get(k, 0) for k in range(x.ndim)], 0)
    return None if source is operand else source, form, result
