"""The array class. It holds a storage and a layout; every method is a call to a function."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Hashable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

# The one import that points upward. It binds two packages, whose modules are loaded later.
from tenferro_xp import _api, _interop
from tenferro_xp._core.catalog import elementwise as ops

if TYPE_CHECKING:
    from tenferro_xp._backends import Device
    from tenferro_xp._core.backend import HostArray
    from tenferro_xp._core.dtypes import DType
    from tenferro_xp._core.layout import Layout, Shape
    from tenferro_xp._core.op import Op
    from tenferro_xp._graph.node import Storage

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

Axes: TypeAlias = int | tuple[int, ...] | None
Operator: TypeAlias = Callable[["Array", Any], "Array"]


def _is_foreign(other: object) -> bool:
    """Whether an operator should give way to that of ``other``."""
    return not isinstance(other, Array) and not isinstance(other, _api.arguments.HOST_DATA)


def _give_way(name: str, *operands: object) -> Any:
    return _interop.dask_hooks.give_way(map(type, operands), lambda: getattr(np, name)(*operands))


def _decline(error: TypeError, name: str, a: object, b: object) -> Any:
    """Operands are looked at only after a failure, so that a good call pays for no check."""
    if _is_foreign(a) or _is_foreign(b):
        return _give_way(name, a, b)
    raise error


def _operators(op: Op) -> tuple[Operator, Operator, Operator]:
    """Return the plain, the reflected and the in-place operator of a primitive."""

    def plain(self: Array, other: Any, /) -> Any:
        try:
            return _api.primitives.binary(op, self, other)
        except TypeError as error:
            return _decline(error, op.name, self, other)

    def reflected(self: Array, other: Any, /) -> Any:
        try:
            return _api.primitives.binary(op, other, self)
        except TypeError as error:
            return _decline(error, op.name, other, self)

    def in_place(self: Array, other: Any, /) -> Any:
        try:
            _api.writes.update(op, self, other)
        except TypeError as error:
            return _decline(error, op.name, self, other)
        return self

    plain.__doc__ = f"Return ``{op.name}(self, other)``."
    reflected.__doc__ = f"Return ``{op.name}(other, self)``."
    in_place.__doc__ = f"Write ``{op.name}(self, other)`` into this array."
    return plain, reflected, in_place


def _composite(name: str, function: Callable[[Any, Any], Array]) -> tuple[Operator, Operator]:
    """Return the plain and the reflected operator of a function that is more than one primitive."""

    def plain(self: Array, other: Any, /) -> Any:
        try:
            return function(self, other)
        except TypeError as error:
            return _decline(error, name, self, other)

    def reflected(self: Array, other: Any, /) -> Any:
        return _give_way(name, other, self) if _is_foreign(other) else function(other, self)

    plain.__doc__ = f"Return ``{name}(self, other)``."
    reflected.__doc__ = f"Return ``{name}(other, self)``."
    return plain, reflected


def _numpy_method(name: str) -> Callable[..., Any]:
    """Return the method that is NumPy's function of the same name, which dispatches back to us."""
    function = getattr(np, name)

    def method(self: Array, /, *args: Any, **kwargs: Any) -> Any:
        return _interop.numpy_functions.call(function, (self, *args), kwargs)

    method.__name__, method.__qualname__ = name, f"Array.{name}"
    method.__doc__ = f"Return ``numpy.{name}(self, ...)``, computed on this array's device."
    return method


class Array:
    """An n-dimensional array on a device. ``Array(obj)`` is ``asarray(obj, copy=True)``."""

    __module__ = "tenferro_xp"  # Pickles name the class, and must outlive our private modules.
    __slots__ = ("__weakref__", "_layout", "_storage")
    _layout: Layout
    _storage: Storage

    def __new__(cls, obj: Any, /) -> Array:
        return _api.conversion.asarray(obj, copy=True)

    @property
    def dtype(self) -> DType:
        """The type of the elements, a ``numpy.dtype``."""
        return self._layout.dtype

    @property
    def device(self) -> Device:
        """Where the elements live."""
        device: Device = self._layout.backend.device
        return device

    @property
    def shape(self) -> Shape:
        """The extent of each axis."""
        return self._layout.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._layout.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._layout.size

    @property
    def itemsize(self) -> int:
        """The bytes in one element."""
        return self._layout.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes in all elements: ``size * itemsize``."""
        return self._layout.nbytes

    @property
    def flags(self) -> Any:
        """NumPy's ``c_contiguous``, ``f_contiguous``, ``owndata`` and ``writeable``."""
        return _interop.numpy_methods.flags(self)

    @property
    def T(self) -> Array:
        """A view with the axes reversed."""
        return _api.manipulation.reverse_axes(self)

    @property
    def mT(self) -> Array:
        """A view with the last two axes swapped."""
        return _api.linear_algebra.matrix_transpose(self)

    @property
    def real(self) -> Array:
        """A view of the real parts."""
        return _api.elementwise.real(self)

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Array:
        """A view of the imaginary parts."""
        return _api.elementwise.imag(self)

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"imag: an array of dtype {self.dtype} has no imaginary part to set")
        self.imag[...] = value

    # Operators

    __add__, __radd__, __iadd__ = _operators(ops.ADD)
    __sub__, __rsub__, __isub__ = _operators(ops.SUBTRACT)
    __mul__, __rmul__, __imul__ = _operators(ops.MULTIPLY)
    __truediv__, __rtruediv__, __itruediv__ = _operators(ops.DIVIDE)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators(ops.FLOOR_DIVIDE)
    __and__, __rand__, __iand__ = _operators(ops.BITWISE_AND)
    __or__, __ror__, __ior__ = _operators(ops.BITWISE_OR)
    __xor__, __rxor__, __ixor__ = _operators(ops.BITWISE_XOR)
    __lshift__, __rlshift__, __ilshift__ = _operators(ops.BITWISE_LEFT_SHIFT)
    __rshift__, __rrshift__, __irshift__ = _operators(ops.BITWISE_RIGHT_SHIFT)
    __imod__ = _operators(ops.REMAINDER)[2]
    __mod__, __rmod__ = _composite("remainder", lambda a, b: _api.elementwise.remainder(a, b))
    __pow__, __rpow__ = _composite("pow", lambda a, b: _api.elementwise.pow(a, b))
    __matmul__, __rmatmul__ = _composite("matmul", lambda a, b: _api.linear_algebra.matmul(a, b))
    __lt__ = _operators(ops.LESS)[0]
    __le__ = _operators(ops.LESS_EQUAL)[0]
    __gt__ = _operators(ops.GREATER)[0]
    __ge__ = _operators(ops.GREATER_EQUAL)[0]
    __eq__ = _operators(ops.EQUAL)[0]  # type: ignore[assignment]
    __ne__ = _operators(ops.NOT_EQUAL)[0]  # type: ignore[assignment]

    def __ipow__(self, other: Any, /) -> Any:
        if _is_foreign(other):
            return NotImplemented
        op, operands = _api.powers.pow_primitive(self, other)
        _api.writes.write(op, self, operands)
        return self

    def __imatmul__(self, other: Any, /) -> Any:
        if _is_foreign(other):
            return NotImplemented
        return _interop.numpy_methods.deliver("matmul", self @ other, self, "same_kind")

    def __divmod__(self, other: Any, /) -> Any:
        return NotImplemented if _is_foreign(other) else (self // other, self % other)

    def __rdivmod__(self, other: Any, /) -> Any:
        return NotImplemented if _is_foreign(other) else (other // self, other % self)

    def __abs__(self, /) -> Array:
        return _api.primitives.unary(ops.ABS, self)

    def __neg__(self, /) -> Array:
        return _api.primitives.unary(ops.NEGATIVE, self)

    def __pos__(self, /) -> Array:
        return _api.primitives.unary(ops.POSITIVE, self)

    def __invert__(self, /) -> Array:
        return _api.primitives.unary(ops.BITWISE_INVERT, self)

    # As a container

    def __getitem__(self, key: Any, /) -> Array:
        return _api.indexing.getitem(self, key)

    def __setitem__(self, key: Any, value: Any, /) -> None:
        _api.indexing.setitem(self, key, value)

    def __delitem__(self, key: Any, /) -> None:
        raise ValueError("del: an array cannot lose elements; index the ones to keep")

    def __len__(self) -> int:
        if not self._layout.shape:
            raise TypeError("a 0-d array has no len() and cannot be iterated over")
        return self._layout.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(_api.utility.any(self == value))

    # Reading values. Each of these waits for the device.

    def __bool__(self, /) -> bool:
        if self._layout.size != 1:
            raise ValueError(
                f"bool: the truth value of an array of shape {self.shape} is ambiguous; "
                "use any() or all()"
            )
        return bool(_api.host.read_scalar(self))

    def __int__(self, /) -> int:
        return int(self._scalar("int", "biuf"))

    def __float__(self, /) -> float:
        return float(self._scalar("float", "biuf"))

    def __complex__(self, /) -> complex:
        return complex(self._scalar("complex", "biufc"))

    def __index__(self, /) -> int:
        return operator.index(self._scalar("index", "iu"))

    def __round__(self, ndigits: int | None = None, /) -> Any:
        """A 0-d array stands where NumPy has a scalar, so ``round(x.mean(), 2)`` must work."""
        return round(self._scalar("round", "biuf"), ndigits)

    def _scalar(self, name: str, kinds: str) -> Any:
        layout = self._layout
        if layout.shape:
            raise TypeError(f"{name}: only a 0-d array converts, not one of shape {layout.shape}")
        if layout.dtype.kind not in kinds:
            raise TypeError(f"{name}: an array of dtype {layout.dtype} does not convert")
        return _api.host.read_scalar(self)

    def item(self, *index: Any) -> Any:
        """Return the only element, or that at a flat or full ``index``, as a Python scalar."""
        return _interop.numpy_methods.item(self, index)

    def tolist(self) -> Any:
        """Return the values as nested lists of Python scalars."""
        return _api.host.to_host(self).tolist()

    def __repr__(self) -> str:
        return _interop.text.represent(self)

    def __str__(self) -> str:
        return _interop.text.values(self)

    def __format__(self, spec: str) -> str:
        return _interop.text.formatted(self, spec)

    def _repr_html_(self) -> str:
        return _interop.notebook.html(self)

    # Protocols

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        """Return ``tenferro_xp``, which serves every revision of the standard up to its own."""
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"api_version {api_version!r} is not one of {API_VERSIONS}")
        return sys.modules["tenferro_xp"]

    def to_device(self, device: Device | str, /, *, stream: Any = None) -> Array:
        """Return this array if it is on ``device``, else a copy that is."""
        return _api.interchange.to_device(self, device, stream=stream)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Return a DLPack capsule that shares this array's memory, or holds a copy."""
        return _api.interchange.dlpack(
            self, stream=stream, max_version=max_version, dl_device=dl_device, copy=copy
        )

    def __dlpack_device__(self, /) -> tuple[int, int]:
        """Return DLPack's code for the type of the device, and its ordinal."""
        return _api.interchange.dlpack_device(self)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return _api.interchange.cuda_array_interface(self)

    __array_priority__ = 100.0  # Dask picks the type of a mixed product by this.

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        return _interop.numpy_protocols.to_numpy(self, dtype, copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return _interop.numpy_protocols.array_ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _interop.numpy_protocols.array_function(func, types, args, kwargs)

    def __dask_tokenize__(self) -> Hashable:
        return _interop.dask_hooks.token(self)

    def __reduce__(self) -> tuple[type[Array], tuple[HostArray]]:
        """A pickle holds a NumPy array, and loads onto the default device of its reader."""
        return Array, (_api.host.to_host(self),)

    def __copy__(self) -> Array:
        return _api.primitives.copy(self)

    def __deepcopy__(self, memo: object) -> Array:
        return _api.primitives.copy(self)

    # NumPy's methods

    def astype(self, dtype: Any, order: str = "K", *, copy: bool = True, **options: Any) -> Array:
        """Return the values cast to ``dtype``. NumPy's ``casting`` and ``subok`` are accepted."""
        return _interop.numpy_methods.astype(self, dtype, order, copy=copy, **options)

    def copy(self, order: str = "C") -> Array:
        """Return a copy, laid out in ``order``: "C", "F", "A" or "K"."""
        return _interop.numpy_methods.copy(self, order)

    def view(self, dtype: Any = None) -> Array:
        """Return an array over the same bytes, read as ``dtype``."""
        return _api.data_types.reinterpret(self, self.dtype if dtype is None else dtype)

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Array:
        """Return the elements under a new shape, given as a tuple or as separate integers."""
        given = shape[0] if len(shape) == 1 else shape
        return _interop.numpy_methods.reshape(self, given, order, copy=copy)

    def transpose(self, *axes: Any) -> Array:
        """Return a view with the axes in the given order, by default reversed."""
        return _api.conveniences.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self, order: str = "C") -> Array:
        """Return a 1-d copy."""
        return _interop.numpy_methods.reshape(self, -1, order, copy=True)

    def fill(self, value: Any) -> None:
        """Write ``value`` to every element."""
        self[...] = value

    def conj(self) -> Array:
        """Return the complex conjugate."""
        return _api.elementwise.conj(self)

    conjugate = conj
    all = _numpy_method("all")
    any = _numpy_method("any")
    argmax = _numpy_method("argmax")
    argmin = _numpy_method("argmin")
    argsort = _numpy_method("argsort")
    clip = _numpy_method("clip")
    cumprod = _numpy_method("cumprod")
    cumsum = _numpy_method("cumsum")
    diagonal = _numpy_method("diagonal")
    dot = _numpy_method("dot")
    max = _numpy_method("max")
    mean = _numpy_method("mean")
    min = _numpy_method("min")
    nonzero = _numpy_method("nonzero")
    prod = _numpy_method("prod")
    ravel = _numpy_method("ravel")
    repeat = _numpy_method("repeat")
    round = _numpy_method("round")
    searchsorted = _numpy_method("searchsorted")
    squeeze = _numpy_method("squeeze")
    std = _numpy_method("std")
    sum = _numpy_method("sum")
    swapaxes = _numpy_method("swapaxes")
    take = _numpy_method("take")
    trace = _numpy_method("trace")
    var = _numpy_method("var")
