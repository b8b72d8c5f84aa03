"""The exceptions that are ours. Faulty arguments raise the built-in types that NumPy raises."""


class GpuError(RuntimeError):
    """Base of the errors that come from a device or its backend."""


class BackendFailure(GpuError):
    """A backend could not run the operation ``op``."""

    def __init__(self, op: str, reason: str) -> None:
        super().__init__(op, reason)
        self.op = op
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.op}: {self.reason}"


class InvalidDevice(GpuError):
    """The device that was asked for does not exist."""


class InvalidParameter(GpuError, ValueError):
    """A launch or a kernel was configured with a value that it cannot take."""


class TileError(InvalidParameter):
    """A tiled kernel was given a tile that it cannot use."""


class TooManyElements(TileError):
    """The tile holds more elements than the limit."""


class NonPowerOfTwo(TileError):
    """An extent of the tile is not a power of two."""


class DimensionTooLarge(TileError):
    """An extent of the tile exceeds the limit."""


class InvalidWmmaShape(TileError):
    """The tensor cores have no instruction of this shape."""
