"""What the namespace can say of itself."""

from typing import Any

from tenferro_xp._api.data_types import isdtype
from tenferro_xp._backends import Device, available, resolve
from tenferro_xp._core.dtypes import COMPLEX128, FLOAT64, INT64, STANDARD, DType
from tenferro_xp._core.layout import MAX_RANK


class Info:
    """The inspection API. Every device has the same dtypes."""

    def capabilities(self) -> dict[str, Any]:
        """Return which optional parts of the standard are there."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        """Return the device on which new arrays are placed now."""
        device: Device = resolve(None).device
        return device

    def default_dtypes(self, *, device: Device | str | None = None) -> dict[str, DType]:
        """Return the dtypes that Python's scalars and indices get."""
        _check(device)
        return {
            "real floating": FLOAT64,
            "complex floating": COMPLEX128,
            "integral": INT64,
            "indexing": INT64,
        }

    def dtypes(
        self, *, device: Device | str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Return the standard's dtypes by name: all, or those of a ``kind`` as in `isdtype`."""
        _check(device)
        return {dtype.name: dtype for dtype in STANDARD if kind is None or isdtype(dtype, kind)}

    def devices(self) -> tuple[Device, ...]:
        """Return every usable GPU, then the CPU."""
        return available()


def _check(device: Device | str | None) -> None:
    if device is not None:
        resolve(device)


def __array_namespace_info__() -> Info:
    """Return an object that lists the capabilities, devices and dtypes of this namespace."""
    return Info()
