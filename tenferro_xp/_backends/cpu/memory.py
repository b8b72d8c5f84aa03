"""Host memory for results. Recent blocks are reused, since fresh pages cost as much as a sum."""

from sys import getrefcount

import numpy as np

from tenferro_xp._core.backend import HostArray
from tenferro_xp._core.locks import fork_safe_lock

MIN_REUSED_BYTES = 1 << 17  # Smaller blocks are reused by malloc.
MAX_KEPT_BLOCKS, MAX_KEPT_BYTES = 8, 1 << 28

_recent: list[HostArray] = []
_lock = fork_safe_lock()

# The count for a block that only its list refers to. A view or an export refers to its block.
_UNUSED = next(map(getrefcount, [object()]))


def allocate(nbytes: int) -> HostArray:
    if not MIN_REUSED_BYTES <= nbytes <= MAX_KEPT_BYTES:
        return np.empty(nbytes, np.uint8)
    with _lock:
        for place, count in enumerate(list(map(getrefcount, _recent))):
            if count == _UNUSED and _recent[place].nbytes == nbytes:
                return _recent[place]
        _recent.append(np.empty(nbytes, np.uint8))
        while len(_recent) > MAX_KEPT_BLOCKS or sum(map(len, _recent)) > MAX_KEPT_BYTES:
            del _recent[0]
        return _recent[-1]
