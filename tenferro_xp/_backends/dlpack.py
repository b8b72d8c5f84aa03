"""DLPack capsules for memory on any device.

NumPy makes and consumes them, without ever touching the memory, and we change only their device
field. So the deleters are NumPy's: one written in Python crashes if it runs during an exception.
"""

import ctypes
from typing import Any, NamedTuple

import numpy as np

from tenferro_xp._backends import resolve
from tenferro_xp._core.backend import Backend, HostArray
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.layout import Shape

HOST = (1, 0)
VERSION = (1, 0)

# The device for each DLPack device type: CPU, CUDA, pinned host memory, CUDA managed memory.
_DEVICE_NAMES = {1: "cpu", 2: "cuda:{}", 3: "cpu", 13: "cuda:{}"}
_READ_ONLY, _IS_COPIED = 1, 2


class Region(NamedTuple):
    """Strided memory that stays valid while ``owner`` lives."""

    address: int
    shape: Shape
    strides: Shape | None  # In bytes; None for C order.
    dtype: DType
    writable: bool
    owner: object

    @classmethod
    def of(cls, host: HostArray, owner: object) -> "Region":
        writable = host.flags.writeable
        return cls(host.ctypes.data, host.shape, host.strides, host.dtype, writable, owner)

    def interface(self) -> dict[str, Any]:
        """Return the description that NumPy's array interface and CUDA's have in common."""
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self.address, not self.writable),
            "strides": self.strides,
        }

    def as_numpy(self) -> HostArray:
        """Return a view that keeps the owner alive. It can be read only if this is host memory."""
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        return np.asarray(_Described(self))


class _Described:
    def __init__(self, region: Region) -> None:
        self.__array_interface__ = region.interface()
        self.owner = region.owner


class _Tensor(ctypes.Structure):
    """The start of a DLTensor, which is also the start of a legacy capsule."""

    _fields_ = (("data", ctypes.c_void_p), ("device", ctypes.c_int32 * 2))


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_is_named = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _open(capsule: object) -> tuple[_Tensor, _Versioned | None]:
    if _is_named(capsule, b"dltensor"):
        return _Tensor.from_address(_pointer(capsule, b"dltensor")), None
    if not _is_named(capsule, b"dltensor_versioned"):
        raise BufferError(f"from_dlpack: {capsule!r} is not an unused DLPack capsule")
    header = _Versioned.from_address(_pointer(capsule, b"dltensor_versioned"))
    if header.version[0] > VERSION[0]:
        raise BufferError(f"from_dlpack: DLPack version {header.version[0]} is not supported")
    return header.tensor, header


def pack(region: Region, device: tuple[int, int], versioned: bool, copied: bool) -> object:
    """Return a capsule that holds the region's owner until its consumer is done."""
    capsule = region.as_numpy().__dlpack__(max_version=VERSION if versioned else None)
    tensor, header = _open(capsule)
    tensor.device[:] = device
    if device != HOST and 0 in region.shape:
        tensor.data = None  # Consumers ask the driver about any other address.
    if header and copied:
        header.flags |= _IS_COPIED
    return capsule


class _Offer(NamedTuple):
    capsule: Any

    def __dlpack__(self, **options: object) -> Any:
        return self.capsule


def unpack(capsule: object) -> Region:
    """Consume a capsule. Its deleter runs when the region's owner is released."""
    tensor, header = _open(capsule)
    device, tensor.device[:] = tensor.device[:], HOST
    try:
        view = np.from_dlpack(_Offer(capsule))
    except (RuntimeError, BufferError) as error:
        raise BufferError(f"from_dlpack: {error}") from None
    finally:
        tensor.device[:] = device
    # A legacy capsule cannot say read-only, so its producer must refuse to export such memory.
    writable = not (header and header.flags & _READ_ONLY)
    return Region.of(view, view.base)._replace(writable=writable)


def backend_for(device: tuple[int, int]) -> Backend | None:
    """Return the backend that can use the memory of a DLPack device, if we have its kind."""
    name = _DEVICE_NAMES.get(device[0])
    return resolve(name.format(device[1])) if name else None


def backend_holding(address: int) -> Backend:
    """Return the backend for a pointer that came through ``__cuda_array_interface__``."""
    from tenferro_xp._backends.cuda.backend import backend_holding

    return backend_holding(address)
