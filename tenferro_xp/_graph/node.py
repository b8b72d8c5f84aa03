"""Nodes, the immutable values, and storages, the mutable cells that hold them."""

from __future__ import annotations

from typing import Any, NamedTuple

from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.form import Form, buffer_form
from tenferro_xp._core.layout import Layout
from tenferro_xp._core.locks import fork_safe_lock

# Covers evaluation and writes to storages. It is not held while waiting for a device.
lock = fork_safe_lock()

# The depth of memory that no pending node may read: it is shared with another library, or on a
# backend that defers nothing. One test of depth thus finds all that must run at its call.
IMMEDIATE = 1 << 30


class _NoBuffer(NamedTuple):
    ptr: int = 0


NO_BUFFER = _NoBuffer()


class Node:
    """A value: a buffer, or an operation on other nodes and scalars.

    Evaluation turns the second into the first. Who still needs a node is read off its reference
    count, so code that keeps a node in a variable makes it look held, which is safe but slow.
    """

    __slots__ = ("buffer", "cut", "depth", "exports", "form", "inputs", "passes")
    form: Form
    inputs: tuple[Any, ...]  # Empty once the value is in memory.
    buffer: Buffer
    depth: int  # The longest chain of pending nodes that ended here when it was recorded.
    # These stay unset on most nodes, which saves their cost on each operation.
    cut: str  # Why it was computed before anyone asked.
    passes: int  # How much of it was computed and not kept, in units of `costs.WHOLE_PASS`.
    exports: set[object]  # One token for each library that shares the buffer.


class Storage:
    """The cell that an array and its views share. A write puts a new node in it."""

    __slots__ = ("__weakref__", "bounds", "node")
    node: Node
    # What the host knows: the least and the greatest integer, or twice the only value there is.
    bounds: tuple[Any, Any] | None


def pending_node(form: Form, inputs: tuple[Any, ...]) -> Node:
    node = Node()
    node.form, node.inputs, node.buffer = form, inputs, NO_BUFFER
    depth = 0
    for value in inputs:
        if value.__class__ is Node and value.depth > depth:
            depth = value.depth
    node.depth = depth + 1
    return node


def stored(buffer: Buffer, layout: Layout) -> Storage:
    """Return a storage for a buffer that holds the contiguous ``layout``."""
    node = Node()
    node.form, node.inputs, node.buffer = buffer_form(layout), (), buffer
    node.depth = 0 if layout.backend.defers else IMMEDIATE
    storage = Storage()
    storage.node, storage.bounds = node, None
    return storage
