"""Looking at a few elements, without changing how the rest will be computed."""

from tenferro_xp._api.evaluation import explain
from tenferro_xp._api.host import to_host
from tenferro_xp._api.primitives import copy
from tenferro_xp._array import Array
from tenferro_xp._core.backend import HostArray
from tenferro_xp._graph import backlog
from tenferro_xp._graph.node import lock

# Moving this much on the device, only to show an array, takes no time or memory worth saving.
CHEAP_BYTES = 1 << 26


def is_dear(part: Array) -> bool:
    """Whether reading a small view would compute a large array, as it does across some seams."""
    return bool(part._storage.node.inputs) and explain(copy(part)).nbytes > CHEAP_BYTES


def peek(part: Array) -> HostArray:
    """Read a small view.

    The planner stores a pending array whose parts are read again and again. One that is merely
    shown again and again may not even fit in memory, so this read is taken off its count.
    """
    with lock:
        counts = [(node, getattr(node, "passes", None)) for node in backlog.pending_nodes()]
    host = to_host(part)
    with lock:
        for node, passes in counts:
            if passes is not None:
                node.passes = passes
            elif hasattr(node, "passes"):
                del node.passes
    return host
