"""Views that rearrange an array's axes. Only `reshape` ever copies."""

import math

from tenferro_xp._api import primitives
from tenferro_xp._api.arguments import as_array, as_arrays, as_axes, as_axis, as_ints, as_shape
from tenferro_xp._api.primitives import view
from tenferro_xp._array import Array
from tenferro_xp._core import layout as layouts
from tenferro_xp._core.layout import Layout, Shape, memoize


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape to which all the given shapes broadcast."""
    return _common_shape("broadcast_shapes", *[as_shape("broadcast_shapes", s) for s in shapes])


@memoize
def _common_shape(name: str, *shapes: Shape) -> Shape:
    try:
        return layouts.broadcast_shapes(name, *shapes)
    except ValueError:  # In NumPy's words, which callers that validate their input this way expect.
        listed = " and ".join(map(str, shapes))
        raise ValueError(f"{name}: shapes {listed} could not be broadcast together") from None


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """Return views of the arrays with one common shape. Those that were stretched are read-only."""
    given = as_arrays("broadcast_arrays", arrays)
    shape = _common_shape("broadcast_arrays", *[x.shape for x in given])
    return tuple([x if x.shape == shape else broadcast_to(x, shape) for x in given])


def broadcast_to(x: Array, /, shape: tuple[int, ...]) -> Array:
    """Return a read-only view of ``x`` stretched to ``shape``."""
    x = as_array("broadcast_to", x)
    return view(x, stretched("broadcast_to", x._layout, as_shape("broadcast_to", shape)))


@memoize
def stretched(name: str, layout: Layout, shape: Shape) -> Layout:
    pairs = zip(reversed(layout.shape), reversed(shape), strict=False)
    if layout.ndim > len(shape) or any(old not in (1, new) for old, new in pairs):
        raise ValueError(f"{name}: shape {layout.shape} does not broadcast to {shape}")
    return layout.broadcast(shape).read_only()


def expand_dims(x: Array, /, axis: int | tuple[int, ...] = 0) -> Array:
    """Return a view with an axis of extent 1 at each position ``axis`` of the result."""
    x = as_array("expand_dims", x)
    return view(x, expanded("expand_dims", x._layout, as_ints("expand_dims", "axis", axis)))


@memoize
def expanded(name: str, layout: Layout, axis: Shape) -> Layout:
    shape, strides = list(layout.shape), list(layout.strides)
    for k in sorted(as_axes(name, axis, layout.ndim + len(axis))):
        shape.insert(k, 1)
        strides.insert(k, 0)
    return layout.view(shape, strides, layout.offset)


def squeeze(x: Array, /, axis: int | tuple[int, ...]) -> Array:
    """Return a view without the given axes, each of which must have extent 1."""
    x = as_array("squeeze", x)
    if axis is None:  # NumPy's spelling of "all that can go".
        axis = tuple(k for k, extent in enumerate(x.shape) if extent == 1)
    return view(x, _squeezed(x._layout, as_ints("squeeze", "axis", axis)))


@memoize
def _squeezed(layout: Layout, axis: Shape) -> Layout:
    axes = as_axes("squeeze", axis, layout.ndim)
    for k in axes:
        if layout.shape[k] != 1:
            raise ValueError(f"squeeze: axis {k} of shape {layout.shape} does not have extent 1")
    return layout.permute([k for k in range(layout.ndim) if k not in axes])


def flip(x: Array, /, *, axis: int | tuple[int, ...] | None = None) -> Array:
    """Return a view with the elements reversed along ``axis``; by default, along every axis."""
    x = as_array("flip", x)
    return view(x, _flipped(x._layout, as_axes("flip", axis, x._layout.ndim)))


_flipped = memoize(Layout.flip)


def permute_dims(x: Array, /, axes: tuple[int, ...]) -> Array:
    """Return a view whose axis ``i`` is axis ``axes[i]`` of ``x``."""
    x = as_array("permute_dims", x)
    return view(x, _permuted(x._layout, as_ints("permute_dims", "an axis", axes)))


@memoize
def _permuted(layout: Layout, axes: Shape) -> Layout:
    if len(axes) != layout.ndim:
        raise ValueError(f"permute_dims: axes {axes} do not permute those of shape {layout.shape}")
    return layout.permute(as_axes("permute_dims", axes, layout.ndim))


def reverse_axes(x: Array) -> Array:
    return view(x, _reversed(x._layout))


@memoize
def _reversed(layout: Layout) -> Layout:
    return layout.permute(range(layout.ndim)[::-1])


def moveaxis(
    x: Array, source: int | tuple[int, ...], destination: int | tuple[int, ...], /
) -> Array:
    """Return a view with the axes ``source`` at ``destination``, and the others in their order."""
    x = as_array("moveaxis", x)
    source, destination = [as_ints("moveaxis", "an axis", k) for k in (source, destination)]
    return view(x, _moved(x._layout, source, destination))


@memoize
def _moved(layout: Layout, source: Shape, destination: Shape) -> Layout:
    if len(source) != len(destination):
        raise ValueError(f"moveaxis: {source} and {destination} name different numbers of axes")
    source, destination = [as_axes("moveaxis", k, layout.ndim) for k in (source, destination)]
    order = [k for k in range(layout.ndim) if k not in source]
    for place, axis in sorted(zip(destination, source, strict=True)):
        order.insert(place, axis)
    return layout.permute(order)


def reshape(x: Array, /, shape: tuple[int, ...], *, copy: bool | None = None) -> Array:
    """Return the elements of ``x``, in C order, under ``shape``, in which one extent may be -1.

    The result is a view where the strides allow one. ``copy=True`` always copies, and
    ``copy=False`` raises ``ValueError`` rather than do so.
    """
    x, shape = as_array("reshape", x), as_ints("reshape", "an extent", shape)
    layout = _reshaped(x._layout, shape)
    if layout is None or copy:
        if copy is not None and not copy:
            raise ValueError(f"reshape: this view of shape {x.shape} needs a copy to be {shape}")
        x = primitives.copy(x, order="C")
        layout = _reshaped(x._layout, shape)
        assert layout is not None
    return view(x, layout)


@memoize
def _reshaped(layout: Layout, shape: Shape) -> Layout | None:
    if shape.count(-1) > 1 or min(shape, default=0) < -1:
        raise ValueError(f"reshape: shape {shape} may have one extent of -1, and no other negative")
    known = abs(math.prod(shape))
    full = tuple(layout.size // known if n == -1 and known else n for n in shape)
    if -1 in full or math.prod(full) != layout.size:
        raise ValueError(f"reshape: an array of shape {layout.shape} cannot take shape {shape}")
    return layout.reshape(full)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """Return the slices of ``x`` along ``axis``: the inverse of `stack`."""
    x = as_array("unstack", x)
    return tuple(moveaxis(x, as_axis("unstack", axis, x.ndim), 0))


def narrow(x: Array, axis: int, start: int, count: int, step: int = 1) -> Array:
    """Return a view of ``count`` elements along ``axis``. Nothing is checked."""
    return view(x, narrowed(x._layout, axis, start, count, step))


@memoize
def narrowed(layout: Layout, axis: int, start: int, count: int, step: int = 1) -> Layout:
    shape, strides = list(layout.shape), list(layout.strides)
    offset = layout.offset + start * strides[axis]
    shape[axis], strides[axis] = count, strides[axis] * step
    return layout.view(shape, strides, offset)
