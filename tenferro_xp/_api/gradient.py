"""Finite differences, as NumPy's `gradient` takes them."""

from typing import Any

from tenferro_xp._api.arguments import as_array, as_axes, as_operands
from tenferro_xp._api.joining import concat
from tenferro_xp._api.manipulation import narrow, reshape
from tenferro_xp._api.primitives import cast
from tenferro_xp._api.utility import diff
from tenferro_xp._array import Array, Axes
from tenferro_xp._core.dtypes import FLOAT64


def gradient(
    f: Array, *varargs: Any, axis: Axes = None, edge_order: int = 1
) -> Array | tuple[Array, ...]:
    """Return the derivative of ``f`` along each ``axis``: one array, or a tuple of several.

    ``varargs`` is one spacing, or for each axis a spacing or a vector of coordinates. Differences
    are central, of second order, and at the ends one-sided, of order ``edge_order``.
    """
    f = _floating(as_array("gradient", f))
    axes = as_axes("gradient", axis, f.ndim)
    spacings = as_operands("gradient", (f, *varargs))[1:] or [1.0]
    if len(spacings) == 1 and not getattr(spacings[0], "shape", None):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient: {len(spacings)} spacings were given for {len(axes)} axes")
    if edge_order not in (1, 2):
        raise ValueError(f"gradient: edge_order must be 1 or 2, not {edge_order!r}")
    results = [_along(f, k, h, edge_order) for k, h in zip(axes, spacings, strict=True)]
    return results[0] if len(results) == 1 else tuple(results)


def _floating(x: Array) -> Array:
    return x if x.dtype.kind in "fc" else cast(x, FLOAT64)


def _along(f: Array, axis: int, spacing: Any, edge_order: int) -> Array:
    n = f.shape[axis]
    if n <= edge_order:
        raise ValueError(f"gradient: axis {axis} needs {edge_order + 1} elements, but has {n}")
    uniform = not getattr(spacing, "shape", None)
    if not uniform:
        if spacing.shape != (n,):
            raise ValueError(f"gradient: coordinates of shape {spacing.shape} for {n} elements")
        shape = tuple(n - 1 if k == axis else 1 for k in range(f.ndim))
        spacing = reshape(diff(_floating(spacing)), shape)
    slopes = diff(f, axis=axis) / spacing

    def parabola(start: int, count: int, point: int) -> Array:
        """Return the slope of the parabola through three points, at the first, middle or last."""
        left, right = (narrow(slopes, axis, start + k, count) for k in (0, 1))
        h, g = (spacing if uniform else narrow(spacing, axis, start + k, count) for k in (0, 1))
        slope: Array = left + (right - left) * ((-h, h, h + 2 * g)[point] / (h + g))
        return slope

    if uniform:
        inner = (narrow(f, axis, 2, n - 2) - narrow(f, axis, 0, n - 2)) / (2 * spacing)
    else:
        inner = parabola(0, n - 2, 1)
    if edge_order == 1:
        first, last = narrow(slopes, axis, 0, 1), narrow(slopes, axis, n - 2, 1)
    else:
        first, last = parabola(0, 1, 0), parabola(n - 3, 1, 2)
    return cast(concat([first, inner, last], axis=axis), f.dtype)
