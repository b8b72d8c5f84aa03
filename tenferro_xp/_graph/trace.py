"""The shape of pending work: a key that one quick walk yields, and the graph that it stands for."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from operator import attrgetter
from sys import getrefcount
from typing import Any, TypeAlias

from tenferro_xp._core.catalog.indexing import BUFFER
from tenferro_xp._core.form import Form, buffer_form, make_form
from tenferro_xp._core.layout import Layout, contiguous, memoize
from tenferro_xp._graph.node import Node

Key: TypeAlias = tuple[Any, ...]

ALIGNMENT = 16  # Of every buffer, in bytes.

_address = attrgetter("buffer.ptr")


def trace(nodes: list[Node]) -> tuple[Key, list[Any]]:
    """Extend distinct targets with all their ancestors. Return a key, and the values by slot.

    A node's slot is its place in ``nodes``; its value is its address. The scalars come after.
    """
    slots = {nodes[0]: 0} if len(nodes) == 1 else {node: k for k, node in enumerate(nodes)}
    key: list[Any] = [len(nodes)]
    scalars: list[Any] = []
    first_equal: dict[Any, int] = {}
    node: Any
    for node in nodes:
        key.append(node.form)
        for node in node.inputs:  # noqa: B020  One name, so one reference to drop afterwards.
            if node.__class__ is Node:
                if node in slots:
                    key.append(slots[node])
                else:
                    slots[node] = slot = len(nodes)
                    key.append(slot)
                    nodes.append(node)
            else:
                # Which scalars are equal decides which subexpressions are. Zeros have signs.
                slot = len(scalars)
                plain = node and node.__class__ is not complex
                key.append(first_equal.setdefault(node, slot) if plain else slot)
                scalars.append(node)
    node = slots = None  # type: ignore[assignment]
    key += map(getrefcount, nodes)
    return tuple(key), [*map(_address, nodes), *scalars]


# What `trace` counts for an object that only its list refers to.
OWN_REFERENCES = next(map(getrefcount, [object()]))


class Graph:
    """Pending work without its values. Everything is by slot, and the targets come first."""

    def __init__(self, key: Key, size: int) -> None:
        self.size = size
        self.targets: int = key[0]
        self.forms: list[Form] = []
        self.inputs: list[tuple[int, ...]] = []
        self.equal_scalar: list[int] = []  # For each scalar, the first with its value.
        outside = [count - OWN_REFERENCES for count in key[-size:]]
        entries = iter(key[1:])
        for _ in range(size):
            form = next(entries)
            inputs = []
            for layout, entry in zip(form.operands, entries, strict=False):
                if layout is None:
                    inputs.append(size + len(self.equal_scalar))
                    self.equal_scalar.append(entry)
                else:
                    inputs.append(entry)
                    outside[entry] -= 1
            self.forms.append(form)
            self.inputs.append(tuple(inputs))
        # Whether an array, or pending work outside this graph, refers to the node.
        self.held = [count > 0 or slot < self.targets for slot, count in enumerate(outside)]
        self._sort()

    @classmethod
    def of_one(cls, form: Form) -> Graph:
        """Return the graph of one operation on distinct buffers that are held."""
        buffers = [buffer_form(contiguous(x.shape, x.dtype, x.backend)) for x in form.operands if x]
        slots, scalars = itertools.count(1), itertools.count()
        inputs = [next(slots if x else scalars) for x in form.operands]
        size = 1 + len(buffers)
        return cls((1, form, *inputs, *buffers, *[OWN_REFERENCES + 2] * size), size)

    def arrays(self, slot: int) -> list[tuple[int, Layout]]:
        """Return the nodes that a node reads, and how."""
        pairs = zip(self.inputs[slot], self.forms[slot].operands, strict=True)
        return [(source, layout) for source, layout in pairs if layout is not None]

    def ancestors(self, slots: Iterable[int], stop: Iterable[int] = ()) -> set[int]:
        """Return ``slots`` and the nodes beneath them, but not beneath those in ``stop``."""
        found, ends = set(slots), set(stop)
        stack = list(found - ends)
        while stack:
            for source in self.inputs[stack.pop()]:
                if source < self.size and source not in found:
                    found.add(source)
                    if source not in ends:
                        stack.append(source)
        return found

    def descendants(self, slots: Iterable[int]) -> set[int]:
        found = set(slots)
        for slot in self.pending:
            if not found.isdisjoint(self.inputs[slot]):
                found.add(slot)
        return found

    def _sort(self) -> None:
        """List the nodes that the targets need, inputs first."""
        order: list[int] = []
        seen = [False] * self.size
        stack = list(reversed(range(self.targets)))
        while stack:
            slot = stack.pop()
            if slot < 0:
                order.append(~slot)
            elif slot < self.size and not seen[slot]:
                seen[slot] = True
                stack.append(~slot)
                stack += reversed(self.inputs[slot])
        self.order = order
        self.pending = [slot for slot in order if self.forms[slot].op is not BUFFER]

    def merge_equal_nodes(self) -> list[tuple[int, int, int]]:
        """Make readers of equal nodes read the first. Return each (reader, operand, new source)."""
        same = [*range(self.size), *[~first for first in self.equal_scalar]]
        known: dict[tuple[Any, ...], int] = {}
        changes, dropped = [], []
        for slot in self.pending:
            inputs = list(self.inputs[slot])
            same[slot] = known.setdefault((self.forms[slot], *[same[k] for k in inputs]), slot)
            if same[slot] != slot and slot >= self.targets:
                dropped.append(slot)
                continue
            for operand, source in enumerate(inputs):
                if source < self.size and same[source] != source:
                    inputs[operand] = same[source]
                    changes.append((slot, operand, same[source]))
            self.inputs[slot] = tuple(inputs)
        for slot in reversed(dropped):  # One that is held stays pending, outside the graph.
            for source, _ in self.arrays(slot):
                self.held[source] |= self.held[slot]
        if changes:
            self._sort()
        return changes

    def shifts(self) -> dict[int, int]:
        """Return, for each buffer that is not read from its start, the aligned bytes to skip."""
        starts: dict[int, int] = {}
        for slot in self.pending:
            for source, layout in self.arrays(slot):
                if self.forms[source].op is BUFFER:
                    start = layout.offset * layout.dtype.itemsize
                    starts[source] = min(start, starts.get(source, start))
        return {slot: at - at % ALIGNMENT for slot, at in starts.items() if at >= ALIGNMENT}

    def essence(self, shifts: dict[int, int]) -> Key:
        """Return what a plan depends on: no reference counts, and offsets only past ``shifts``."""
        parts: list[Any] = [self.targets, *self.inputs, *self.held]
        for slot, form in enumerate(self.forms):
            if form.op is not BUFFER:
                parts.append(_without_offsets(form))
                parts += [
                    layout.offset * layout.dtype.itemsize - shifts.get(source, 0)
                    for source, layout in self.arrays(slot)
                ]
            elif not self.held[slot] and slot not in shifts:  # It may be reused.
                parts.append(form)
            else:
                parts.append(None)
        return tuple(parts)


@memoize
def _without_offsets(form: Form) -> Form:
    operands = tuple([x and x.view(x.shape, x.strides, 0) for x in form.operands])
    return make_form(form.op, operands, form.dtypes, form.results, form.params)
