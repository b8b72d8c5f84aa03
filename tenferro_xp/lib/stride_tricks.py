"""Views whose elements overlap."""

from typing import Any

from tenferro_xp._api.arguments import as_array, as_axis, as_ints, as_shape
from tenferro_xp._api.primitives import view
from tenferro_xp._array import Array

__all__ = ["sliding_window_view"]


def sliding_window_view(x: Array, window_shape: Any, axis: Any = None) -> Array:
    """Return a read-only view with a new last axis for each window, which slides along ``axis``.

    By default there is one window for each axis of ``x``.
    """
    name = "sliding_window_view"
    x = as_array(name, x)
    layout = x._layout
    windows = as_shape(name, window_shape)
    given = range(x.ndim) if axis is None else as_ints(name, "axis", axis)
    axes, shape = [as_axis(name, k, x.ndim) for k in given], list(x.shape)
    for k, window in zip(axes, windows, strict=False):
        shape[k] -= window - 1
    if len(axes) != len(windows) or any(shape[k] < 1 for k in axes):
        raise ValueError(f"{name}: windows {windows} do not fit axes {axes} of shape {x.shape}")
    strides = (*layout.strides, *[layout.strides[k] for k in axes])
    return view(x, layout.view((*shape, *windows), strides, layout.offset).read_only())
