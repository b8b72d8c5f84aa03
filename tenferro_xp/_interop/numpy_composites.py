"""NumPy's everyday ways to arrange and select that the standard lacks, composed from ours."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import tenferro_xp as xp
from tenferro_xp._api.arguments import (
    as_arrays,
    as_axis,
    as_operands,
    as_shape,
)
from tenferro_xp._array import Array
from tenferro_xp._interop.numpy_methods import check_cast
from tenferro_xp.lib.stride_tricks import sliding_window_view


def flat(a: Array) -> Array:
    return xp.reshape(a, (-1,))


def swapaxes(a: Array, axis1: int, axis2: int) -> Array:
    order = list(range(a.ndim))
    i, j = as_axis("swapaxes", axis1, a.ndim), as_axis("swapaxes", axis2, a.ndim)
    order[i], order[j] = j, i
    return xp.permute_dims(a, tuple(order))


def at_least(ndim: int, *arrays: Any) -> Any:
    padded = [x[(None,) * (ndim - x.ndim) + (...,)] for x in as_arrays("atleast", arrays)]
    return padded[0] if len(padded) == 1 else tuple(padded)


def hstack(tup: Any) -> Array:
    arrays = [at_least(1, x) for x in as_arrays("hstack", tup)]
    return xp.concat(arrays, axis=int(arrays[0].ndim > 1))


def vstack(tup: Any) -> Array:
    return xp.concat([at_least(2, x) for x in as_arrays("vstack", tup)])


def column_stack(tup: Any) -> Array:
    arrays = as_arrays("column_stack", tup)
    return xp.concat([x if x.ndim > 1 else xp.reshape(x, (-1, 1)) for x in arrays], axis=1)


def array_split(ary: Array, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    axis = as_axis("array_split", axis, ary.ndim)
    cuts = np.asarray(indices_or_sections).tolist()
    if not isinstance(cuts, list):
        if cuts < 1:
            raise ValueError(f"array_split: cannot split into {cuts} sections")
        each, extra = divmod(ary.shape[axis], cuts)
        cuts = [k * each + min(k, extra) for k in range(1, cuts)]
    bounds = itertools.pairwise([None, *cuts, None])
    return [ary[(slice(None),) * axis + (slice(*pair),)] for pair in bounds]


def split(ary: Array, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    parts = array_split(ary, indices_or_sections, axis)
    if not np.ndim(indices_or_sections) and parts[0].shape != parts[-1].shape:
        raise ValueError(f"split: shape {ary.shape} does not divide into {len(parts)} equal parts")
    return parts


def diagonal(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    return xp.linalg.diagonal(xp.moveaxis(a, (axis1, axis2), (-2, -1)), offset=offset)


def unique(
    ar: Array,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
) -> Any:
    wanted = (return_index, return_inverse, return_counts)
    values, *extras = xp.unique_all(ar) if any(wanted) else (xp.unique_values(ar),)
    # The standard keeps every NaN apart, at the end; NumPy by default makes them one.
    nans = int(xp.count_nonzero(values != values)) if equal_nan and ar.dtype.kind in "fc" else 0
    if nans > 1:
        kept = values.size - nans + 1
        values = values[:kept]
        if extras:
            extras[2][kept - 1] = nans
            extras = [extras[0][:kept], xp.minimum(extras[1], kept - 1), extras[2][:kept]]
    return (values, *itertools.compress(extras, wanted)) if extras else values


def unravel_index(indices: Array, shape: Any) -> tuple[Array, ...]:
    extents = as_shape("unravel_index", shape)
    _check_positions("unravel_index", indices, math.prod(extents))
    rest, coordinates = xp.astype(indices, xp.int64), []
    for extent in reversed(extents):
        rest, coordinate = divmod(rest, extent)
        coordinates.append(coordinate)
    return tuple(reversed(coordinates))


def ravel_multi_index(multi_index: Any, dims: Any) -> Array:
    name = "ravel_multi_index"
    indices, extents = as_arrays(name, multi_index), as_shape(name, dims)
    if len(indices) != len(extents) or math.prod(extents) >= 2**63:
        raise ValueError(f"{name}: {len(indices)} indices cannot address shape {extents}")
    position: Any = 0
    for index, extent in zip(indices, extents, strict=True):
        _check_positions(name, index, extent)
        position = position * extent + xp.astype(index, xp.int64, copy=False)
    return xp.asarray(position)


def _check_positions(name: str, index: Array, extent: int) -> None:
    if index.dtype.kind not in "biu":
        raise TypeError(f"{name}: indices must be integers, not {index.dtype}")
    if xp.any((index < 0) | (index >= extent)):
        raise ValueError(f"{name}: an index is out of bounds for {extent} elements")


def digitize(x: Any, bins: Any, right: bool = False) -> Array:
    x, bins = as_arrays("digitize", (x, bins))
    side: Any = "left" if right else "right"
    if xp.all(bins[1:] >= bins[:-1]):
        return xp.searchsorted(bins, x, side=side)
    if not xp.all(bins[1:] <= bins[:-1]):
        raise ValueError("digitize: bins must rise or fall monotonically")
    return xp.subtract(bins.size, xp.searchsorted(bins[::-1], x, side=side))


def copyto(dst: Any, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    if not isinstance(dst, Array):
        np.copyto(dst, np.asarray(src), casting, np.asarray(where))  # type: ignore[arg-type]
        return
    operand = as_operands("copyto", (dst, src))[1]
    given = operand.dtype if isinstance(operand, Array) else xp.result_type(dst, operand)
    check_cast("copyto", given, dst.dtype, casting)
    if where is not True:  # Promotion could round the elements that stay.
        operand = xp.where(where, xp.asarray(operand, dtype=dst.dtype, device=dst.device), dst)
    dst[...] = operand


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.append: lambda arr, values, axis=None: xp.concat((arr, values), axis=axis),
    np.argwhere: lambda a: xp.stack(xp.nonzero(a), axis=1),
    np.array_split: array_split,
    np.atleast_1d: partial(at_least, 1),
    np.atleast_2d: partial(at_least, 2),
    np.column_stack: column_stack,
    np.copyto: copyto,
    np.diagonal: diagonal,
    np.digitize: digitize,
    np.flatnonzero: lambda a: xp.nonzero(flat(a))[0],
    np.fliplr: lambda m: xp.flip(m, axis=1),
    np.flipud: lambda m: xp.flip(m, axis=0),
    np.hstack: hstack,
    np.lib.stride_tricks.sliding_window_view: sliding_window_view,
    np.ravel_multi_index: ravel_multi_index,
    np.split: split,
    np.swapaxes: swapaxes,
    np.take: lambda a, indices, axis=None: xp.take(a, indices, axis=axis),
    np.unique: unique,
    np.unravel_index: unravel_index,
    np.vstack: vstack,
}
