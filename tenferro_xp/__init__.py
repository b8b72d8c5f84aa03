"""An Array API namespace on the GPU that fuses unchanged code into a few kernels."""

import importlib as _importlib
import typing as _typing

from tenferro_xp._api.constants import e, inf, nan, newaxis, pi
from tenferro_xp._api.conveniences import diag, logspace, pad, transpose
from tenferro_xp._api.conversion import asarray
from tenferro_xp._api.counting import bincount, histogram
from tenferro_xp._api.creation import (
    arange,
    empty,
    empty_like,
    eye,
    full,
    full_like,
    linspace,
    meshgrid,
    ones,
    ones_like,
    tril,
    triu,
    zeros,
    zeros_like,
)
from tenferro_xp._api.cumulative import cumulative_prod, cumulative_sum
from tenferro_xp._api.data_types import astype, can_cast, finfo, iinfo, isdtype, result_type
from tenferro_xp._api.einsum import einsum
from tenferro_xp._api.elementwise import (
    abs,
    acos,
    acosh,
    add,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    bitwise_and,
    bitwise_invert,
    bitwise_left_shift,
    bitwise_or,
    bitwise_right_shift,
    bitwise_xor,
    ceil,
    clip,
    conj,
    copysign,
    cos,
    cosh,
    divide,
    equal,
    exp,
    expm1,
    floor,
    floor_divide,
    greater,
    greater_equal,
    hypot,
    imag,
    isfinite,
    isinf,
    isnan,
    less,
    less_equal,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    multiply,
    negative,
    nextafter,
    not_equal,
    positive,
    pow,
    real,
    reciprocal,
    remainder,
    round,
    rsqrt,
    sign,
    signbit,
    sin,
    sinh,
    sqrt,
    square,
    subtract,
    tan,
    tanh,
    trunc,
)
from tenferro_xp._api.evaluation import evaluate, explain, profile, synchronize
from tenferro_xp._api.gradient import gradient
from tenferro_xp._api.indexing import take, take_along_axis
from tenferro_xp._api.inspection import __array_namespace_info__
from tenferro_xp._api.interchange import from_dlpack
from tenferro_xp._api.joining import concat, roll, stack
from tenferro_xp._api.linear_algebra import matmul, matrix_transpose, tensordot, vecdot
from tenferro_xp._api.manipulation import (
    broadcast_arrays,
    broadcast_shapes,
    broadcast_to,
    expand_dims,
    flip,
    moveaxis,
    permute_dims,
    reshape,
    squeeze,
    unstack,
)
from tenferro_xp._api.nan_reductions import (
    nanargmax,
    nanargmin,
    nancumprod,
    nancumsum,
    nanmax,
    nanmean,
    nanmin,
    nanprod,
    nanstd,
    nansum,
    nanvar,
)
from tenferro_xp._api.quantiles import median, nanmedian, nanquantile, quantile
from tenferro_xp._api.repetition import repeat, tile
from tenferro_xp._api.searching import argmax, argmin, count_nonzero, where
from tenferro_xp._api.selection import nonzero, searchsorted
from tenferro_xp._api.sets import isin, unique_all, unique_counts, unique_inverse, unique_values
from tenferro_xp._api.sorting import argsort, sort
from tenferro_xp._api.statistics import max, mean, min, prod, std, sum, var
from tenferro_xp._api.utility import all, any, diff
from tenferro_xp._array import Array
from tenferro_xp._backends import Device, default_device
from tenferro_xp._core import dtypes as _dtypes
from tenferro_xp._core.errors import (
    BackendFailure,
    DimensionTooLarge,
    GpuError,
    InvalidDevice,
    InvalidParameter,
    InvalidWmmaShape,
    NonPowerOfTwo,
    TileError,
    TooManyElements,
)
from tenferro_xp._interop.notebook import load_ipython_extension as load_ipython_extension

__version__ = "0.1.0"
__array_api_version__ = "2025.12"

bool = _dtypes.BOOL
int8 = _dtypes.INT8
int16 = _dtypes.INT16
int32 = _dtypes.INT32
int64 = _dtypes.INT64
uint8 = _dtypes.UINT8
uint16 = _dtypes.UINT16
uint32 = _dtypes.UINT32
uint64 = _dtypes.UINT64
float16 = _dtypes.FLOAT16
float32 = _dtypes.FLOAT32
float64 = _dtypes.FLOAT64
complex64 = _dtypes.COMPLEX64
complex128 = _dtypes.COMPLEX128

__all__ = [
    "Array",
    "BackendFailure",
    "Device",
    "DimensionTooLarge",
    "GpuError",
    "InvalidDevice",
    "InvalidParameter",
    "InvalidWmmaShape",
    "NonPowerOfTwo",
    "TileError",
    "TooManyElements",
    "__array_api_version__",
    "__array_namespace_info__",
    "__version__",
    "abs",
    "acos",
    "acosh",
    "add",
    "all",
    "any",
    "arange",
    "argmax",
    "argmin",
    "argsort",
    "asarray",
    "asin",
    "asinh",
    "astype",
    "atan",
    "atan2",
    "atanh",
    "bincount",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "bool",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "can_cast",
    "ceil",
    "clip",
    "complex64",
    "complex128",
    "concat",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "count_nonzero",
    "cumulative_prod",
    "cumulative_sum",
    "default_device",
    "diag",
    "diff",
    "divide",
    "e",
    "einsum",
    "empty",
    "empty_like",
    "equal",
    "evaluate",
    "exp",
    "expand_dims",
    "explain",
    "expm1",
    "eye",
    "fft",
    "finfo",
    "flip",
    "float16",
    "float32",
    "float64",
    "floor",
    "floor_divide",
    "from_dlpack",
    "full",
    "full_like",
    "gradient",
    "greater",
    "greater_equal",
    "histogram",
    "hypot",
    "iinfo",
    "imag",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "isdtype",
    "isfinite",
    "isin",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "linalg",
    "linspace",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logspace",
    "matmul",
    "matrix_transpose",
    "max",
    "maximum",
    "mean",
    "median",
    "meshgrid",
    "min",
    "minimum",
    "moveaxis",
    "multiply",
    "nan",
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmin",
    "nanprod",
    "nanquantile",
    "nanstd",
    "nansum",
    "nanvar",
    "negative",
    "newaxis",
    "nextafter",
    "nonzero",
    "not_equal",
    "ones",
    "ones_like",
    "pad",
    "permute_dims",
    "pi",
    "positive",
    "pow",
    "prod",
    "profile",
    "quantile",
    "real",
    "reciprocal",
    "remainder",
    "repeat",
    "reshape",
    "result_type",
    "roll",
    "round",
    "rsqrt",
    "searchsorted",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sort",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "subtract",
    "sum",
    "synchronize",
    "take",
    "take_along_axis",
    "tan",
    "tanh",
    "tensordot",
    "tile",
    "transpose",
    "tril",
    "triu",
    "trunc",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "unstack",
    "var",
    "vecdot",
    "where",
    "zeros",
    "zeros_like",
]

# Loaded on first use, which keeps the import short.
_LAZY = ("cuda", "fft", "lib", "linalg", "random", "special")

if _typing.TYPE_CHECKING:
    from tenferro_xp import cuda as cuda
    from tenferro_xp import fft, linalg
    from tenferro_xp import lib as lib
    from tenferro_xp import random as random
    from tenferro_xp import special as special
else:

    def __getattr__(name):
        if name in _LAZY:
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *_LAZY})
