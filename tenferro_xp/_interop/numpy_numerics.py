"""NumPy's everyday arithmetic that the standard lacks, each function a few of our calls."""

from collections.abc import Callable
from typing import Any

import numpy as np

import tenferro_xp as xp
from tenferro_xp._api.arguments import (
    as_arrays,
    as_int,
    as_operands,
)
from tenferro_xp._array import Array
from tenferro_xp._interop.numpy_composites import at_least, diagonal, flat, vstack
from tenferro_xp._interop.numpy_methods import unsupported
from tenferro_xp.lib.stride_tricks import sliding_window_view

# Where nothing fuses, a convolution holds this many products in memory at a time.
MAX_UNFUSED_PRODUCTS = 1 << 20


def trace(a: Array, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Array:
    return xp.sum(diagonal(a, offset, axis1, axis2), axis=-1, dtype=dtype)


def dot(a: Any, b: Any) -> Array:
    a, b = as_arrays("dot", (a, b))
    if not a.ndim or not b.ndim:
        return xp.multiply(a, b)
    return xp.matmul(a, b) if b.ndim <= 2 else xp.tensordot(a, b, axes=([-1], [-2]))


def outer(a: Any, b: Any) -> Array:
    a, b = as_arrays("outer", (a, b))
    return xp.multiply(flat(a)[:, None], flat(b))


def norm(x: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    if axis is None and ord is not None:
        axis = tuple(range(x.ndim))
    if not isinstance(axis, tuple) or len(axis) == 1:
        return xp.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axis) != 2:
        raise ValueError(f"norm: expected one or two axes, not {axis}")
    result = xp.linalg.matrix_norm(
        xp.moveaxis(x, axis, (-2, -1)), ord="fro" if ord is None else ord
    )
    return xp.expand_dims(result, axis) if keepdims else result


def svd(a: Array, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    return xp.linalg.svd(a, full_matrices=full_matrices) if compute_uv else xp.linalg.svdvals(a)


def round(a: Array, decimals: int = 0) -> Array:
    decimals = as_int("round", "decimals", decimals)
    if not decimals or (decimals > 0 and a.dtype.kind in "iu"):
        return xp.round(a)
    if a.dtype.kind == "c":
        result = xp.empty_like(a)
        result.real[...], result.imag[...] = round(a.real, decimals), round(a.imag, decimals)
        return result
    scale = 10.0 ** abs(decimals)
    rounded = xp.round(a * scale) / scale if decimals > 0 else xp.round(a / scale) * scale
    return xp.astype(rounded, a.dtype, copy=False)


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Array:
    a, b, *_ = as_operands("isclose", (a, b, rtol, atol))
    b = b * 1.0 if isinstance(b, Array) and b.dtype.kind in "biu" else b
    b = float(b) if isinstance(b, int) else b
    finite = xp.isfinite(b) if isinstance(b, Array) else bool(np.isfinite(b))
    close: Array = ((abs(a - b) <= atol + rtol * abs(b)) & finite) | (a == b)
    return close | ((a != a) & (b != b)) if equal_nan else close


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    a, b = as_arrays("array_equal", (a1, a2))
    if a.shape != b.shape:
        return False
    return bool(xp.all((a == b) | ((a != a) & (b != b)) if equal_nan else a == b))


def nan_to_num(
    x: Array, copy: bool = True, nan: float = 0.0, posinf: Any = None, neginf: Any = None
) -> Array:
    result = xp.asarray(x, copy=copy or None)
    if x.dtype.kind in "fc":
        top = xp.finfo(x).max
        for part in (result.real, result.imag) if x.dtype.kind == "c" else (result,):
            above, below = part == xp.inf, part == -xp.inf
            part[part != part] = nan
            part[above] = top if posinf is None else posinf
            part[below] = -top if neginf is None else neginf
    return result


def average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Array:
    if weights is None:
        return xp.mean(a, axis=axis, keepdims=keepdims)
    a, weights = as_arrays("average", (a, weights))
    if weights.shape != a.shape:
        if axis is None or isinstance(axis, tuple) or weights.shape != (a.shape[axis],):
            raise unsupported(f"numpy.average of shape {a.shape} with weights {weights.shape}")
        weights = weights[(..., *[None] * (a.ndim - 1 - axis % a.ndim))]
    dtype = xp.result_type(a, weights, xp.float64 if a.dtype.kind in "biu" else a)
    a, weights = xp.astype(a, dtype, copy=False), xp.astype(weights, dtype, copy=False)
    total = xp.sum(weights, axis=axis if weights.ndim == a.ndim else None, keepdims=True)
    if not xp.all(total):
        raise ZeroDivisionError("average: the weights sum to zero")
    result = xp.sum(a * weights, axis=axis, keepdims=True) / total
    return result if keepdims else xp.squeeze(result, axis)


def cov(m: Any, y: Any = None, rowvar: bool = True, *, ddof: int = 1) -> Array:
    tables = as_arrays("cov", (m,) if y is None else (m, y))
    if max(x.ndim for x in tables) > 2:
        raise ValueError(f"cov: expected vectors or matrices, not {[x.shape for x in tables]}")
    rows = vstack([x if rowvar else x.T for x in tables])
    rows = xp.astype(rows, xp.result_type(rows, xp.float64), copy=False)
    centered = rows - xp.mean(rows, axis=1, keepdims=True)
    products: Array = centered @ xp.conj(centered).T / max(rows.shape[1] - ddof, 0)
    return products if len(products) > 1 else products[0, 0]


def corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Array:
    products = cov(x, y, rowvar)
    if not products.ndim:
        return products / products
    spread = xp.sqrt(diagonal(products).real)
    result: Array = products / spread[:, None] / spread
    return xp.clip(result, -1, 1) if result.dtype.kind == "f" else result


def convolve(a: Any, v: Any, mode: str = "full") -> Array:
    a, v = sorted(at_least(1, a, v), key=len, reverse=True)
    if a.ndim != 1 or v.ndim != 1 or not v.size:
        raise ValueError(f"convolve: expected two vectors, not shapes {a.shape} and {v.shape}")
    margins = {"full": v.size - 1, "same": (v.size // 2, (v.size - 1) // 2), "valid": 0}
    if mode not in margins:
        raise ValueError(f"convolve: mode {mode!r} is not one of {tuple(margins)}")
    windows = sliding_window_view(xp.pad(a, margins[mode]), v.size)
    rows = len(windows) if a._layout.backend.defers else max(MAX_UNFUSED_PRODUCTS // v.size, 1)
    blocks = [windows[k : k + rows] for k in range(0, len(windows), rows)]
    return xp.concat([xp.sum(x * v[::-1], axis=1, dtype=xp.result_type(a, v)) for x in blocks])


def interp(x: Any, knots: Any, fp: Any, left: Any = None, right: Any = None) -> Array:
    x, knots, fp = [
        xp.astype(a, xp.result_type(a, xp.float64), copy=False)
        for a in as_arrays("interp", (x, knots, fp))
    ]
    if knots.ndim != 1 or knots.shape != fp.shape or not knots.size:
        raise ValueError(f"interp: expected two equal vectors, not {knots.shape} and {fp.shape}")
    after = xp.searchsorted(knots, x, side="right")
    low, high = xp.clip(after - 1, 0, None), xp.clip(after, None, knots.size - 1)
    x0, y0 = knots[low], fp[low]
    between = xp.where(x == x0, y0, (fp[high] - y0) / (knots[high] - x0) * (x - x0) + y0)
    between = xp.where(x < knots[0], fp[0] if left is None else left, between)
    return xp.where(x > knots[-1], fp[-1] if right is None else right, between)


def polyval(p: Any, x: Any) -> Array:
    p, x = as_arrays("polyval", (p, x))
    result = xp.zeros_like(x)
    for coefficient in p:
        result = result * x + coefficient
    return result


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.allclose: lambda *args, **options: bool(xp.all(isclose(*args, **options))),
    np.angle: lambda z: xp.atan2(xp.imag(z), xp.real(z)),
    np.around: round,
    np.array_equal: array_equal,
    np.average: average,
    np.convolve: convolve,
    np.corrcoef: corrcoef,
    np.cov: cov,
    np.dot: dot,
    np.interp: interp,
    np.isclose: isclose,
    np.linalg.norm: norm,
    np.linalg.svd: svd,
    np.nan_to_num: nan_to_num,
    np.outer: outer,
    np.percentile: lambda a, q, *args, **options: np.quantile(
        a, q / 100 if type(q) in (int, float) else np.true_divide(q, 100), *args, **options
    ),
    np.polyval: polyval,
    np.ptp: lambda a, axis=None, *, keepdims=False: (
        xp.max(a, axis=axis, keepdims=keepdims) - xp.min(a, axis=axis, keepdims=keepdims)
    ),
    np.round: round,
    np.trace: trace,
}
