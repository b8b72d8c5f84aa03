"""`tile` and `repeat`. With fixed counts, each is a copy of a broadcast view."""

from collections.abc import Sequence

from tenferro_xp._api.arguments import as_array, as_axis, as_int, as_shape
from tenferro_xp._api.cumulative import cumulative_sum
from tenferro_xp._api.indexing import accumulate, gather, least_if_negative, value_range
from tenferro_xp._api.manipulation import narrow, reshape
from tenferro_xp._api.primitives import cast, copy, fill, view, with_bounds
from tenferro_xp._array import Array
from tenferro_xp._core.catalog.indexing import WRITE_ADD
from tenferro_xp._core.dtypes import INT64
from tenferro_xp._core.layout import MAX_BYTES, Layout, Shape, contiguous, memoize
from tenferro_xp._graph.rules import check_one_device


def tile(x: Array, repetitions: tuple[int, ...], /) -> Array:
    """Return ``x`` laid end to end ``repetitions[i]`` times along axis ``i``.

    The shorter of ``x.shape`` and ``repetitions`` is padded with ones at the front.
    """
    x = as_array("tile", x)
    return _copy_of(x, *_tiled(x._layout, as_shape("tile", repetitions)))


@memoize
def _tiled(layout: Layout, counts: Shape) -> tuple[Layout, Layout]:
    layout = layout.broadcast((1,) * (len(counts) - layout.ndim) + layout.shape)
    counts = (1,) * (layout.ndim - len(counts)) + counts
    return _repeated(layout, counts, (1,) * layout.ndim)


@memoize
def _repeated(layout: Layout, outer: Sequence[int], inner: Sequence[int]) -> tuple[Layout, Layout]:
    """Return a view that repeats each axis and each element of it, and the layout of its copy."""
    steps, shape = [], []
    for tiles, extent, stride, repeats in zip(
        outer, layout.shape, layout.strides, inner, strict=True
    ):
        steps += [step for step in ((tiles, 0), (extent, stride), (repeats, 0)) if step[0] != 1]
        shape.append(tiles * extent * repeats)
    result = contiguous(tuple(shape), layout.dtype, layout.backend)
    if not result.size:
        return result, result
    return layout.view([n for n, _ in steps], [step for _, step in steps], layout.offset), result


def _copy_of(x: Array, source: Layout, result: Layout) -> Array:
    return view(copy(view(x, source), order="C"), result)


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Return ``x`` with each element repeated along ``axis``; by default ``x`` is flattened.

    ``repeats`` is one count, or one for each element. An array of counts is read by the host,
    which waits for the device.
    """
    x = as_array("repeat", x)
    if axis is None:
        x, axis = reshape(x, (-1,)), 0
    axis = as_axis("repeat", axis, x.ndim)
    if isinstance(repeats, list | tuple | range) or getattr(repeats, "shape", None):
        counts = as_array("repeat", repeats, x)
        check_one_device("repeat", (x._layout, counts._layout))
        if counts.dtype.kind not in "biu" and counts.size:
            raise TypeError(f"repeat: repeats must be integers, not {counts.dtype}")
        if counts.shape != (1,):
            return _repeat_each(x, counts, axis)
        repeats = counts.item()
    count = as_int("repeat", "repeats", repeats)
    if count < 0:
        raise ValueError(f"repeat: repeats must not be negative, but is {count}")
    inner = tuple([count if k == axis else 1 for k in range(x.ndim)])
    return _copy_of(x, *_repeated(x._layout, (1,) * x.ndim, inner))


def _repeat_each(x: Array, counts: Array, axis: int) -> Array:
    extent, backend = x.shape[axis], x._layout.backend
    if counts.shape != (extent,):
        raise ValueError(f"repeat: repeats of shape {counts.shape} for an axis of extent {extent}")
    if not extent:
        return copy(x)
    counts = cast(counts, INT64)
    _, high = value_range(counts)
    if low := least_if_negative(counts):
        raise ValueError(f"repeat: repeats must not be negative, but one is {low}")
    if high * extent > MAX_BYTES and float(counts.sum(dtype=float)) > MAX_BYTES:
        raise ValueError("repeat: the result would exceed 2**63 elements")
    ends = cumulative_sum(counts)
    total = int(ends[-1])
    # The source of an element is the number of runs that have ended at or before it.
    marks = fill((total + 1,), 0, INT64, backend)
    accumulate(WRITE_ADD, marks, ends, fill((extent,), 1, INT64, backend))
    sources = cumulative_sum(narrow(marks, 0, 0, total))
    return gather(x, with_bounds(sources, 0, extent - 1), axis)
