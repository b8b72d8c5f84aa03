"""Arrays as text. The values are printed by NumPy, from only those elements that it would show."""

import math

import numpy as np

from tenferro_xp._api.host import to_host
from tenferro_xp._api.manipulation import narrow
from tenferro_xp._api.primitives import view
from tenferro_xp._array import Array
from tenferro_xp._core.backend import HostArray
from tenferro_xp._interop.peek import is_dear, peek

_PREFIX = "Array("
# NumPy's summary has up to 6**ndim elements. Past this many, only the first block is printed.
MAX_SUMMARY = 1 << 14


def represent(x: Array) -> str:
    """Return the ``repr``: values, dtype, device, and the shape where the values do not show it."""
    text = _PREFIX + (_printed(x, ", ", _PREFIX, ",") if x.size else "[]") + ","
    details = f"dtype={x.dtype}, device='{x.device}')"
    if _is_summarized(x) or (not x.size and x.ndim != 1):
        details = f"shape={x.shape}, {details}"
    fits = len(text.rpartition("\n")[2]) + len(details) < np.get_printoptions()["linewidth"]
    return text + (" " if fits else "\n" + " " * len(_PREFIX)) + details


def values(x: Array) -> str:
    return _printed(x, " ", "", "") if x.ndim else str(to_host(x))


def formatted(x: Array, spec: str) -> str:
    if not x.ndim:
        return format(to_host(x), spec)
    if not spec:
        return values(x)
    return _printed(x, " ", "", "", spec)


def _is_summarized(x: Array) -> bool:
    return x.ndim > 0 and x.size > np.get_printoptions()["threshold"]


def _summary_size(x: Array) -> int:
    return math.prod(min(extent, 2 * np.get_printoptions()["edgeitems"]) for extent in x.shape)


def _printed(x: Array, separator: str, prefix: str, suffix: str, spec: str = "") -> str:
    summarized = _is_summarized(x)
    if summarized and x.ndim > 2 and _summary_size(x) > MAX_SUMMARY:
        closing = ""
        while x.ndim > 2 and _summary_size(x) > np.get_printoptions()["threshold"]:
            closing = (
                f"{separator.strip()}\n {' ' * len(prefix)}...]" if len(x) > 1 else "]"
            ) + closing
            x, prefix = x[0], prefix + " "
        return "[" * closing.count("]") + _printed(x, separator, prefix, suffix, spec) + closing
    return np.array2string(
        _edges(x) if summarized else peek(x),
        separator=separator,
        prefix=prefix,
        suffix=suffix,
        threshold=0 if summarized else None,
        formatter={"all": lambda value: format(value, spec)} if spec else None,
    )


def _edges(x: Array) -> HostArray:
    """Read both ends of each long axis, and put between them one element for NumPy to elide."""
    edge, layout = max(np.get_printoptions()["edgeitems"], 1), x._layout
    steps: list[tuple[int, int]] = []
    for extent, stride in zip(layout.shape, layout.strides, strict=True):
        if extent > 2 * edge:
            steps += [(2, (extent - edge) * stride), (edge, stride)]
        elif extent > 1:
            steps.append((extent, stride))
    ends = layout.view([n for n, _ in steps], [stride for _, stride in steps], layout.offset)
    long_axes = [axis for axis, extent in enumerate(layout.shape) if extent > 2 * edge]
    if long_axes and is_dear(view(x, ends)):  # The planner can follow each end by itself.
        axis = long_axes[0]
        parts = [_edges(narrow(x, axis, start, edge, 1)) for start in (0, x.shape[axis] - edge)]
        return np.insert(np.concatenate(parts, axis), edge, 0, axis)
    host = peek(view(x, ends)).reshape([min(n, 2 * edge) for n in layout.shape])
    for axis in long_axes:
        host = np.insert(host, edge, 0, axis)
    return host
