"""Memory that is changed in place: by our own writes, or by another library that shares it."""

from sys import getrefcount

from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.layout import Layout
from tenferro_xp._graph import backlog, rules
from tenferro_xp._graph.evaluate import evaluate, evaluate_together
from tenferro_xp._graph.node import IMMEDIATE, Node, Storage, lock, pending_node, stored

# Copying this much takes no longer than a launch, and less than a search for its readers.
CHEAP_COPY_BYTES = 1 << 18


def _references(storage: Storage) -> int:
    return getrefcount(storage.node)


def _references_when_alone() -> int:
    storage = Storage()
    storage.node = Node()
    return _references(storage)


_ALONE = _references_when_alone()


def make_exclusive(storage: Storage) -> None:
    """Give a storage a buffer that no pending node reads. The caller holds the lock."""
    evaluate(storage.node)
    storage.bounds = None
    if storage.node.depth >= IMMEDIATE or _references(storage) == _ALONE:
        return
    whole = storage.node.form.result
    if whole.nbytes > CHEAP_COPY_BYTES:
        readers = backlog.readers_of(storage.node)
        if sum(node.form.result.nbytes for node in readers) <= whole.nbytes:
            evaluate_together(readers)
        del readers
    if _references(storage) > _ALONE:
        copy = pending_node(rules.copy(whole, whole.dtype, "C")[0], (storage.node,))
        evaluate(copy)
        storage.node = copy


def share(storage: Storage) -> object:
    """Fix a storage's buffer in place for another library, until `release` gets the token."""
    token = object()
    with lock:
        make_exclusive(storage)
        while storage.node.depth < IMMEDIATE:
            storage.node.exports, storage.node.depth = set(), IMMEDIATE
            if _references(storage) > _ALONE:  # Another thread has just recorded a reader.
                storage.node.depth = 0
                make_exclusive(storage)
        if hasattr(storage.node, "exports"):  # Other immediate memory is so for life.
            storage.node.exports.add(token)
    return token


def release(storage: Storage, token: object) -> None:
    with lock:
        node = storage.node
        if hasattr(node, "exports"):
            node.exports.discard(token)
            if not node.exports:
                node.depth = 0


def adopt(buffer: Buffer, layout: Layout) -> Storage:
    """Return a storage for another library's memory, which is shared for life."""
    storage = stored(buffer, layout)
    storage.node.depth = IMMEDIATE
    return storage
