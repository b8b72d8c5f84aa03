"""The limits on a tile, which every tiled kernel checks before it compiles."""

import math
from collections.abc import Sequence

from tenferro_xp._core.errors import (
    DimensionTooLarge,
    InvalidWmmaShape,
    NonPowerOfTwo,
    TooManyElements,
)

MAX_ELEMENTS = 16_777_216
MAX_EXTENT = 4_096
WMMA_SHAPES = ((16, 16, 16), (8, 32, 16), (32, 8, 16))


def validate(extents: Sequence[int], wmma: Sequence[int] | None = None) -> None:
    """Raise a `TileError` unless the tile, and the tensor-core shape (m, n, k), can be used."""
    tile, elements = f"tile {tuple(extents)}", math.prod(extents)
    if elements > MAX_ELEMENTS:
        raise TooManyElements(f"{tile}: too many elements: {elements}; the limit is {MAX_ELEMENTS}")
    for extent in extents:
        if extent < 1 or extent & (extent - 1):
            raise NonPowerOfTwo(f"{tile}: extent {extent} is not a power of two up to {MAX_EXTENT}")
        if extent > MAX_EXTENT:
            raise DimensionTooLarge(f"{tile}: extent {extent} exceeds the limit of {MAX_EXTENT}")
    if wmma is not None and tuple(wmma) not in WMMA_SHAPES:
        shapes = ", ".join(map(_wmma_name, WMMA_SHAPES))
        raise InvalidWmmaShape(f"Invalid WMMA shape {_wmma_name(wmma)}; the shapes are {shapes}")


def _wmma_name(shape: Sequence[int]) -> str:
    return "m{}n{}k{}".format(*shape) if len(shape) == 3 else str(tuple(shape))
