"""What is remembered of an index or a mask that is used again, until it is next written.

It is kept as the bounds of the storage, since every write forgets those.
"""

from tenferro_xp import _api
from tenferro_xp._api.indexing.ranges import fills_storage
from tenferro_xp._api.primitives import DistinctBounds, known_bounds
from tenferro_xp._array import Array
from tenferro_xp._core.layout import Layout
from tenferro_xp._graph.node import IMMEDIATE

MAX_REMEMBERED_PLACES = 1 << 23  # They take 8 bytes each for as long as the mask lives.


class _UsedOnce(tuple[int, int]):
    """The bounds of an index that was written through, and may or may not hold a value twice."""


class _Repeating(tuple[int, int]):
    """The bounds of an index that holds some value twice."""


class _UsedMask(tuple[bool, bool]):
    layout: Layout
    places: Array | None


def was_used(mask: Array) -> bool:
    """Whether the places of a mask are worth finding, since it selects for the second time."""
    known = mask._storage.bounds
    if isinstance(known, _UsedMask) and known.layout is mask._layout:
        return True
    _remember(mask, None)
    return False


def places(mask: Array) -> Array:
    """Return the flat positions at which a mask is true. The result must not be written."""
    known = mask._storage.bounds
    if isinstance(known, _UsedMask) and known.layout is mask._layout and known.places is not None:
        return known.places
    found = _api.selection.flat_nonzero(mask)
    _remember(mask, found)
    return found


def _remember(mask: Array, found: Array | None) -> None:
    node, layout = mask._storage.node, mask._layout
    is_ours = node.depth < IMMEDIATE and node.form.result.dtype is layout.dtype
    if is_ours and layout.size <= MAX_REMEMBERED_PLACES:
        known = mask._storage.bounds = _UsedMask((False, True))
        known.layout, known.places = layout, found


def learn_repeats(index: Array, winners: Array, numbers: Array) -> None:
    """An index that is written through a second time is worth one read, to spare it all this."""
    bounds = known_bounds(index)
    if type(bounds) is tuple and bounds[0] >= 0 and fills_storage(index):
        index._storage.bounds = _UsedOnce(bounds)
    elif isinstance(bounds, _UsedOnce) and fills_storage(index):
        learned = (DistinctBounds if _api.utility.all(winners == numbers) else _Repeating)(bounds)
        if index._storage.bounds is bounds:
            index._storage.bounds = learned
