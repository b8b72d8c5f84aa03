"""All pending work that arrays still hold, and the checks that keep it bounded."""

from collections.abc import Iterable, Sequence
from operator import call
from weakref import ReferenceType, ref

from tenferro_xp._core.catalog.indexing import BUFFER
from tenferro_xp._graph.costs import is_routine, rows_of
from tenferro_xp._graph.inline import MAX_PENDING_BYTES
from tenferro_xp._graph.node import Node, Storage
from tenferro_xp._graph.trace import Graph, trace

MAX_PENDING_NODES = 4096
# Recording only appends to `recent`. It is tidied, and the backlog counted, this often.
REVIEW_PERIOD = 2048

recent: list[ReferenceType[Storage]] = []
review_at = REVIEW_PERIOD


def pending_nodes() -> list[Node]:
    """Return the pending value of each live storage, oldest first. The caller holds the lock."""
    global review_at
    seen = len(recent)  # Other threads may append meanwhile.
    storages = {x: None for x in filter(None, map(call, recent[:seen])) if x.node.inputs}
    recent[:seen] = map(ref, storages)
    review_at = len(storages) + REVIEW_PERIOD
    return [storage.node for storage in storages]


def is_too_long() -> bool:
    nodes = pending_nodes()
    if nodes:
        trace(nodes)
    return len(nodes) > MAX_PENDING_NODES


def readers_of(node: Node) -> list[Node]:
    """Return the pending values of storages that depend on ``node``."""
    nodes = [node, *pending_nodes()]
    graph = _graph_of(nodes)
    return [nodes[slot] for slot in sorted(graph.descendants([0])) if 0 < slot < graph.targets]


def hoarders(targets: Sequence[Node]) -> list[Node]:
    """Return pending values that must join ``targets``, or they would keep too much alive."""
    chosen = set(targets)
    others = [node for node in pending_nodes() if node not in chosen]
    if not others:
        return []
    nodes = [*targets, *others]
    graph = _graph_of(nodes)
    computed = graph.ancestors(range(len(targets)))
    orphans = {
        source
        for slot in graph.pending
        if slot not in computed
        for source, _ in graph.arrays(slot)
        if not graph.held[source] and (source in computed or graph.forms[source].op is BUFFER)
    }
    if _nbytes(graph, orphans) > MAX_PENDING_BYTES:
        readers = sorted(graph.descendants(orphans) - computed)
        return [nodes[slot] for slot in readers if slot < graph.targets]
    # What would be stored only for another value's sake is better spent on that value itself.
    fresh = orphans.intersection(graph.pending)
    readers = sorted(slot for slot in graph.descendants(fresh) - computed if slot < graph.targets)
    extra = [graph.forms[slot] for slot in graph.ancestors(readers, stop=computed) - computed]
    is_light = not any(is_routine(form) or rows_of(form) for form in extra)
    if is_light and _nbytes(graph, readers) <= _nbytes(graph, fresh):
        return [nodes[slot] for slot in readers]
    return []


def _nbytes(graph: Graph, slots: Iterable[int]) -> int:
    return sum(graph.forms[slot].result.nbytes for slot in slots)


def _graph_of(nodes: list[Node]) -> Graph:
    key, _ = trace(nodes)
    return Graph(key, len(nodes))
