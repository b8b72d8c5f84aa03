"""The second pass of planning: put roots into as few kernels as can be, and order those."""

from __future__ import annotations

import math
from collections import Counter, defaultdict

from tenferro_xp._core.catalog.indexing import WRITES
from tenferro_xp._core.kernel import SMALL
from tenferro_xp._graph.costs import SHARED, is_routine
from tenferro_xp._graph.inline import MAX_OPS, MAX_PENDING_BYTES, MAX_WORDS, Root
from tenferro_xp._graph.space import Space
from tenferro_xp._graph.trace import Graph

MAX_SWEEPS = 4  # Passes of one kernel over a row. A row that is not on chip is recomputed in each.
MAX_REDUCTIONS = 8  # In one kernel: each takes registers.
MAX_SIBLINGS_TRIED = 8  # Keeps planning linear in the width of a graph.


class Group:
    """Roots, inputs first, that one step computes. Sets of roots are bit masks over slots."""

    def __init__(self, root: Root, space: Space | None) -> None:
        self.roots = [root]
        self.space = space  # None if it shares its step with nothing.
        self.members = 1 << root.slot
        self.upstream = 0
        self.sources = {slot for slot, _, _ in root.reads}


class Grouper:
    def __init__(self, graph: Graph, roots: dict[int, Root]) -> None:
        self.graph, self.roots = graph, roots
        self.position = {slot: k for k, slot in enumerate(roots)}
        self.group_of: dict[int, Group] = {}
        self.groups: dict[Group, None] = {}
        for root in roots.values():
            self._add(root)
        for slot, root in roots.items():
            if root.reason is SHARED and len(self.group_of[slot].roots) == 1:
                self._join_producers(self.group_of[slot])
        if len(self.groups) > 1:
            self._join_siblings()

    def _add(self, root: Root) -> None:
        form = self.graph.forms[root.slot]
        alone = is_routine(form) or (form.op in WRITES and len(form.operands) > 2)
        group = Group(root, None if alone else Space.of(root.shape, root.reduced))
        self.group_of[root.slot] = group
        self.groups[group] = None
        for producer in self._producers(group):
            group.upstream |= producer.members | producer.upstream
        # A value that several kernels read should first try to join those.
        if root.reason is not SHARED:
            self._join_producers(group)

    def _join_producers(self, group: Group) -> None:
        tried: set[Group] = set()
        while others := [x for x in self._producers(group) if x not in tried]:
            # The latest first: joining it may be what lets an earlier one join without a cycle.
            tried.add(latest := max(others, key=lambda x: self.position[x.roots[-1].slot]))
            self._try_merge(group, latest)

    def _producers(self, group: Group) -> list[Group]:
        found = [self.group_of[slot] for slot in sorted(group.sources) if slot in self.group_of]
        return [producer for producer in dict.fromkeys(found) if producer is not group]

    def _join_siblings(self) -> None:
        """Join kernels that pass over the same large value, or that are small and of one size."""
        seen: dict[tuple[int, int], list[int]] = defaultdict(list)
        for group in list(self.groups):
            if group.space is None or group not in self.groups:
                continue
            size = math.prod(group.space.shape)
            shared = (
                [-1]
                if size <= SMALL
                else [
                    slot
                    for root in group.roots
                    for slot, access, _ in root.reads
                    if access
                    and all(
                        s or b - a == 1
                        for s, (a, b) in zip(access.strides, access.box, strict=True)
                    )
                ]
            )
            for slot in dict.fromkeys(shared):
                for earlier in reversed(seen[slot, size][-MAX_SIBLINGS_TRIED:]):
                    other = self.group_of[earlier]
                    if (
                        other is not group
                        and self._may_hoist(group, other)
                        and self._try_merge(group, other)
                    ):
                        break
                seen[slot, size].append(group.roots[0].slot)

    def _may_hoist(self, *groups: Group) -> bool:
        """Whether the results of these can all wait for their readers at once."""
        forms, held = self.graph.forms, self.graph.held
        slots = {root.slot for x in groups for root in x.roots if not held[root.slot]}

        def is_light() -> bool:
            return sum(sorted(forms[k].result.nbytes for k in slots)[:-2]) <= MAX_PENDING_BYTES // 4

        if not is_light():  # Only those that other kernels read are stored.
            slots &= {slot for x in self.groups if x not in groups for slot in x.sources}
        return is_light()

    def _try_merge(self, group: Group, other: Group) -> bool:
        if group.space is None or other.space is None:
            return False
        space = group.space.join(other.space)
        if space is None:
            return False
        for a, b in ((group, other), (other, group)):
            if any(x is not b and x.upstream & b.members for x in self._producers(a)):
                return False  # A third step would have to run in the middle of the kernel.
        roots = sorted(group.roots + other.roots, key=lambda root: self.position[root.slot])
        if not self._fit(roots, space):
            return False
        group.roots, group.space = roots, space
        group.members |= other.members
        group.upstream = (group.upstream | other.upstream) & ~group.members
        group.sources |= other.sources
        del self.groups[other]
        for root in other.roots:
            self.group_of[root.slot] = group
        for later in self.groups:
            if later.upstream & group.members:
                later.upstream |= group.members | group.upstream
        return True

    def _fit(self, roots: list[Root], space: Space) -> bool:
        """Whether one kernel can compute the roots, each reading the others where they arise."""
        rank, rows, size = len(space.shape), space.rows, math.prod(space.shape)
        if sum(root.ops for root in roots) > MAX_OPS:
            return False
        if sum(root.reduced is not None for root in roots) > MAX_REDUCTIONS:
            return False
        words = 3.0 * rank
        sweeps: dict[int, int] = {}  # How many passes over the row must come before each root.
        for root in roots:
            sweep, own_words = 0, root.words
            for slot, access, dtype in root.reads:
                if slot in sweeps:
                    source, result = self.roots[slot], self.graph.forms[slot].result
                    if access is None or source.fenced or dtype != result.dtype:
                        return False
                    at = space.embed(root.shape, access.strides, access.offset)
                    if all(at != space.embed(*place) for place in source.writes):
                        return False
                    sweep = max(sweep, sweeps[slot])
                    own_words -= len(root.shape) + 3
            if rows and sweep and math.prod(root.shape) == size:
                backend = self.graph.forms[root.slot].result.backend
                if sweep >= MAX_SWEEPS or not backend.keeps_rows(rows):
                    return False
            sweeps[root.slot] = sweep + (root.reduced is not None)
            words += own_words * max(1, (rank + 2) / (len(root.shape) + 3))
        return words <= MAX_WORDS

    def schedule(self) -> list[Group]:
        """Return the groups in an order that lets memory go early."""
        groups = sorted(self.groups, key=lambda group: self.position[group.roots[0].slot])
        if len(groups) == 1:
            return groups
        readers = Counter([slot for group in groups for slot in group.sources])
        waiting = {group: set(self._producers(group)) for group in groups}
        order: list[Group] = []
        while waiting:
            ready = [group for group, producers in waiting.items() if not producers]
            chosen = next((x for x in ready if self._frees_memory(x, readers)), ready[0])
            order.append(chosen)
            readers.subtract(chosen.sources)
            del waiting[chosen]
            for producers in waiting.values():
                producers.discard(chosen)
        return order

    def _frees_memory(self, group: Group, readers: Counter[int]) -> bool:
        forms = self.graph.forms
        last_read = [k for k in group.sources if readers[k] == 1 and not self.graph.held[k]]
        return sum(forms[k].result.nbytes for k in last_read) >= sum(
            forms[root.slot].result.nbytes for root in group.roots
        )
