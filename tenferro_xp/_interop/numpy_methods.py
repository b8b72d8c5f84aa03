"""NumPy's conventions for memory order, casting and ``out``, over our functions."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tenferro_xp._api import data_types, host, manipulation, primitives
from tenferro_xp._api.arguments import as_ints
from tenferro_xp._array import Array
from tenferro_xp._backends import Device
from tenferro_xp._core.dtypes import as_dtype
from tenferro_xp._core.layout import memory_order
from tenferro_xp._graph.node import IMMEDIATE


@dataclass
class Flags:
    """NumPy's facts about an array's memory, read as ``.writeable`` or ``["WRITEABLE"]``."""

    c_contiguous: bool
    f_contiguous: bool
    owndata: bool  # Whether it keeps alive no more memory than it shows.
    _array: Array = field(repr=False, compare=False)

    @property
    def writeable(self) -> bool:
        return self._array._layout.writable

    @writeable.setter
    def writeable(self, value: bool) -> None:
        if not value:
            self._array._layout = self._array._layout.read_only()
        elif not self.writeable:
            raise ValueError("flags: a read-only array stays so; use asarray(x, copy=True)")

    def __getitem__(self, name: str) -> bool:
        return bool(getattr(self, name.lower()))


def flags(x: Array) -> Flags:
    layout = x._layout
    whole = layout.is_dense() and layout.nbytes == x._storage.node.form.result.nbytes
    return Flags(layout.contiguous, x.T._layout.contiguous, whole, x)


def unsupported(what: str) -> TypeError:
    return TypeError(
        f"{what} is not implemented for tenferro_xp arrays; to run it on the host, "
        "call np.asarray(x) first"
    )


def deliver(name: str, result: Any, out: Any, casting: Any) -> Any:
    """Return ``result``, or ``out`` with the result in it. A NumPy ``out`` asks for a transfer."""
    if out is None:
        return result
    if not isinstance(out, Array | np.ndarray):
        raise TypeError(f"{name}: out must be an array, not {type(out).__name__}")
    if result.shape != out.shape:
        raise ValueError(f"{name}: a result of shape {result.shape} does not fit in {out.shape}")
    check_cast(name, result.dtype, out.dtype, casting)
    out[...] = result
    return out


def check_cast(name: str, source: Any, target: Any, casting: Any) -> None:
    if source is not target and not np.can_cast(source, target, casting):
        raise TypeError(f"{name}: cannot cast {source} to {target} under the rule {casting!r}")


def _settled_order(name: str, x: Array, order: str | None) -> str:
    """Return "C", "F" or "K" for any of NumPy's names of an order."""
    letter = "C" if order is None else str(order).upper()
    if letter not in ("C", "F", "A", "K"):
        raise ValueError(f"{name}: order must be 'C', 'F', 'A' or 'K', not {order!r}")
    if letter == "A":
        return "F" if x.T._layout.contiguous and not x._layout.contiguous else "C"
    return letter


def copy(a: Array, order: str = "K", subok: bool = False) -> Array:
    order = _settled_order("copy", a, order)
    return primitives.copy(a.T, order="C").T if order == "F" else primitives.copy(a, order=order)


def astype(
    x: Array,
    dtype: Any,
    order: str = "K",
    casting: str = "unsafe",
    subok: bool = True,
    copy: bool = True,
) -> Array:
    if casting != "unsafe":
        check_cast("astype", x.dtype, as_dtype("astype", dtype), casting)
    result = data_types.astype(x, dtype, copy=copy)
    order = _settled_order("astype", x, order)
    if order == "K":
        return result
    return primitives.packed(result.T).T if order == "F" else primitives.packed(result)


def reshape(a: Array, shape: Any, order: str = "C", *, copy: bool | None = None) -> Array:
    if order != "C":
        order = _settled_order("reshape", a, order)
    if order == "F":
        backward = as_ints("reshape", "an extent", shape)[::-1]
        return manipulation.reshape(a.T, backward, copy=copy).T
    if order == "K":
        a = manipulation.permute_dims(a, tuple(memory_order(a._layout)))
    return manipulation.reshape(a, shape, copy=copy)


def may_share_memory(a: Any, b: Any) -> bool:
    """Like NumPy's, this may answer True in error, and never False."""
    on_gpu = [isinstance(x, Array) and x.device != Device("cpu") for x in (a, b)]
    if not any(on_gpu):
        return np.may_share_memory(np.asarray(a), np.asarray(b))
    if not all(on_gpu):
        # The read-only result of `np.asarray(x)` stands for `x`: copy it before writing.
        return any(isinstance(x, np.ndarray) and not x.flags.writeable for x in (a, b))
    if a._storage is not b._storage:  # Two imports may be of the same memory.
        return all(x._storage.node.depth >= IMMEDIATE for x in (a, b))
    starts, ends = zip(a._layout.span(), b._layout.span(), strict=True)
    return bool(max(starts) < min(ends))


def item(x: Array, index: tuple[Any, ...]) -> Any:
    if len(index) == 1:
        x = x[index[0]] if isinstance(index[0], tuple) else manipulation.reshape(x, (-1,))[index]
    elif index:
        x = x[index]
    if x.size != 1:
        raise ValueError(f"item: an array of shape {x.shape} is not one element")
    return host.read_scalar(x)
