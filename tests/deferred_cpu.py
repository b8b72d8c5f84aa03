"""A CPU backend that defers, and runs the planner's kernels with NumPy on real addresses.

It tests index maps, guards and buffer reuse with no compiler, and is stricter than a GPU: a stray
access or a race is a `KernelFault`, whether or not it would have spoiled a result.
"""

import bisect
import itertools
import math
import weakref
from functools import partial

import numpy as np

from tenferro_xp._backends import Device
from tenferro_xp._backends.cpu.backend import CpuBackend, HostBuffer, convert, twin
from tenferro_xp._backends.dlpack import Region
from tenferro_xp._core import kernel as instructions
from tenferro_xp._core.backend import Launch
from tenferro_xp._core.catalog import elementwise, indexing, reductions
from tenferro_xp._core.dtypes import INTEGER_RANGES, UINT8
from tenferro_xp._core.kernel import Rows
from tenferro_xp._core.layout import reach
from tenferro_xp._core.op import Family

ALIGNMENT = 64  # So that no NumPy loop or BLAS kernel can tell two allocations apart.


class KernelFault(AssertionError):
    pass


class Memory(HostBuffer):
    __slots__ = ("__weakref__", "owner", "ptr")

    def __init__(self, memory, ptr, owner=None):
        self.memory, self.ptr, self.owner = memory, ptr, owner

    def __del__(self):
        if self.owner:
            self.owner.in_use -= self.memory.nbytes
            self.owner.starts.remove(self.ptr)


class DeferredCpu(CpuBackend):
    """``longest_row`` is the longest that a kernel can reduce and then go on to use."""

    defers = True

    def __init__(self, longest_row=16_384):
        self.device = Device._of(self, "deferred")
        self.longest_row = longest_row
        self.in_use = self.peak = self.launches = 0
        self.compiled = 0  # Kernels, repeats included.
        self.sources = set()
        self.starts = []  # Of the live allocations, in order.
        self._allocated = weakref.WeakValueDictionary()
        self._borrowed = weakref.WeakSet()
        # Each buffer starts as another huge number, so that two runs disagree if one is read.
        self._poison = itertools.cycle(range(0x61, 0x7C))

    def allocate(self, nbytes):
        raw = np.empty(nbytes + ALIGNMENT, np.uint8)
        raw.fill(next(self._poison))
        address = raw.ctypes.data
        skip = -address % ALIGNMENT
        buffer = Memory(raw[skip : skip + nbytes], address + skip, self)
        self._allocated[buffer.ptr] = buffer
        bisect.insort(self.starts, buffer.ptr)
        self.in_use += nbytes
        self.peak = max(self.peak, self.in_use)
        return buffer

    def upload(self, host):
        buffer = self.allocate(host.nbytes)
        np.ndarray(host.shape, host.dtype, buffer.memory)[...] = host
        return buffer

    def borrow(self, address, nbytes, owner):
        start = address - address % 16
        region = Region(start, (address + nbytes - start,), None, UINT8, True, owner)
        buffer = Memory(region.as_numpy(), start)
        self._borrowed.add(buffer)
        return buffer

    def call(self, form, inputs):
        self.launches += 1
        return [self.upload(result.memory) for result in super().call(form, inputs)]

    def keeps_rows(self, rows):
        return rows.length <= self.longest_row

    def source(self, kernel):
        """Return what a compiler would be given: the code without its extents and offsets."""
        lines = [
            f"v{k} = {x.op}.{x.dtype.char}{x.args} {x.at and [s != 0 for s in x.at.strides]}"
            for k, x in enumerate(kernel.code)
        ]
        return "\n".join([f"reduced {kernel.reduced}", *lines])

    def compile(self, kernels):
        self.compiled += len(kernels)
        return [self._launcher(kernel) for kernel in kernels]

    def _launcher(self, kernel):
        self.sources.add((kernel.reduced, *[x[:3] for x in kernel.code]))
        values = []
        bind = lambda *given: values.__setitem__(slice(None), given)  # noqa: E731
        return Launch(tuple, bind, partial(self._launch, kernel, values))

    def _launch(self, kernel, values):
        self.launches += 1
        with np.errstate(all="ignore"):
            Execution(self, kernel, values).run()

    def elements(self, address, dtype, low, high):
        """Return elements ``low`` to ``high`` from a pointer, if a live buffer has them."""
        first, end = address + low * dtype.itemsize, address + (high + 1) * dtype.itemsize
        for x in self._candidates(address):
            if x.ptr <= min(first, address) and max(end, address) <= x.ptr + x.memory.nbytes:
                return np.ndarray(high + 1 - low, dtype, x.memory, first - x.ptr)
        raise KernelFault(f"{dtype} elements {low} to {high} of {address:#x} are out of bounds")

    def _candidates(self, address):
        starts = self.starts.copy()  # Other threads may allocate meanwhile.
        if (k := bisect.bisect(starts, address)) and (x := self._allocated.get(starts[k - 1])):
            yield x
        yield from list(self._borrowed)


class Execution:
    """One launch. A value has the kernel's rank, and extent 1 where it is constant."""

    def __init__(self, backend, kernel, slots):
        self.backend, self.kernel, self.slots = backend, kernel, slots
        self.values = []
        self.reads, self.writes = [], []  # (instruction, first byte, end, positions, where)

    def run(self):
        for x in self.kernel.code:
            self.values.append(self._value(x, *[self.values[k] for k in x.args]))
        self._check_sweeps()
        for write in self.writes:
            for other in self.reads + self.writes:
                if other is not write:
                    self._check_race(write, other)
        for x, _, _, positions, _ in self.writes:
            self._write(x, self.values[x.args[0]], positions)

    def _value(self, x, *args):
        op = x.op
        if op is instructions.SCALAR or op is instructions.CONSTANT:
            value = self.slots[x.slot] if op is instructions.SCALAR else x.extent
            return np.array(value, x.dtype, ndmin=len(self.kernel.shape))
        if op is instructions.POSITION:
            return self._positions(x.at)
        if op is instructions.GUARD:
            positions = self._positions(x.at)
            return (positions >= 0) & (positions < x.extent)
        if op is instructions.LOAD and not x.extent:
            return self._read(x, self._positions(x.at) if args else None, args)
        if op is instructions.LOAD or op is instructions.LOOKUP:
            if (args[0] % x.extent).any():
                raise KernelFault(f"{x.extent} does not divide every distance")
            return self._read(x, self._positions(x.at) + args[0], args[1:])
        if op is instructions.STORE or op in indexing.WRITES:
            positions = self._positions(x.at) + args[1] if len(args) > 1 else None
            return self._touch(self.writes, x, positions, None)
        if op is instructions.WRAP:
            index = np.where(args[0] < 0, args[0] + args[1], args[0])
            return np.where((index >= 0) & (index < args[1]), index, 0)
        if op.family is Family.SCAN:
            return self._scan(x, *args)
        if op.family is Family.REDUCTION:
            return self._reduce(x, *args)
        return cast(args[0], x.dtype) if op is elementwise.COPY else apply(op, x.dtype, *args)

    def _extents(self, at):
        return [n if stride else 1 for n, stride in zip(self.kernel.shape, at.strides, strict=True)]

    def _positions(self, at):
        grid = np.indices(self._extents(at), np.int64, sparse=True)
        return sum(map(np.multiply, grid, at.strides), at.offset)

    def _touch(self, accesses, x, positions, where):
        """Note an access. Return the elements that it spans, and the position of the first."""
        if positions is None:
            low, high = reach(self.kernel.shape, *x.at)
        else:
            used = positions if where is None else positions[where]
            low, high = int(used.min()), int(used.max())
        if max(-low, high) > self.kernel.reach:
            raise KernelFault(f"positions {low} to {high} exceed the reach {self.kernel.reach}")
        address, size = self.slots[x.slot], x.dtype.itemsize
        accesses.append((x, address + low * size, address + (high + 1) * size, positions, where))
        return self.backend.elements(address, x.dtype, low, high), low

    def _strided(self, x, elements, low):
        size = x.dtype.itemsize
        strides = [stride * size for stride in x.at.strides]
        offset = (x.at.offset - low) * size
        return np.ndarray(self._extents(x.at), x.dtype, elements, offset, strides)

    def _read(self, x, positions, guards):
        if positions is None:
            return self._strided(x, *self._touch(self.reads, x, None, None)).copy()
        positions, *guards = np.broadcast_arrays(positions, *guards)
        where = np.logical_and.reduce(guards) if guards else None
        if guards and not where.any():
            return np.zeros(where.shape, x.dtype)
        elements, low = self._touch(self.reads, x, positions, where)
        values = elements.take(positions - low, mode="clip")
        return np.where(where, values, x.dtype.type()) if guards else values

    def _write(self, x, value, positions):
        elements, low = self._touch([], x, positions, None)
        if positions is None:
            view = self._strided(x, elements, low)
            if np.broadcast_shapes(view.shape, value.shape) != view.shape:
                raise KernelFault("different values are stored to one element")
            view[...] = value
            return
        # Backwards, since a GPU does not promise that the last of several writers wins.
        at, value = [
            np.broadcast_to(y, self.kernel.shape).ravel()[::-1] for y in (positions - low, value)
        ]
        if x.op is indexing.WRITE:
            elements[at] = value
        else:
            (np.add if x.op is indexing.WRITE_ADD else np.maximum).at(elements, at, value)

    def _reduce(self, x, value, position=None):
        shape, reduced = self.kernel.shape, self.kernel.reduced
        order = sorted(range(len(shape)), key=reduced.__getitem__)
        kept = [1 if flag else n for n, flag in zip(shape, reduced, strict=True)]

        def rows(y):
            turned = np.broadcast_to(y, shape).transpose(order)
            return np.ascontiguousarray(turned).reshape(math.prod(kept), -1)

        if position is None:
            return twin(reductions.STEPS[x.op]).reduce(rows(value), 1, x.dtype).reshape(kept)
        find = np.argmax if x.op is reductions.ARGMAX else np.argmin
        places = rows(position)
        by_place = np.argsort(places[0], kind="stable")
        found = by_place[find(rows(value)[:, by_place], axis=1)]
        return places[np.arange(len(found)), found].reshape(kept)

    def _scan(self, x, value):
        shape = self.kernel.shape
        rows = Rows.of(shape, self.kernel.reduced)
        if rows.inner > 1 or sorted(self.kernel.reduced) != list(self.kernel.reduced):
            raise KernelFault("a scan does not run along the last axes")
        block = np.ascontiguousarray(np.broadcast_to(value, shape)).reshape(rows.results, -1)
        step = twin(reductions.STEPS[reductions.SCANS[x.op]])
        return step.accumulate(block, 1, x.dtype).reshape(shape)

    def _check_sweeps(self):
        """A reduction may be used along its row only if the backend has said that it can be."""
        shape, reduced = self.kernel.shape, self.kernel.reduced
        if not any(reduced) or self.backend.keeps_rows(Rows.of(shape, reduced)):
            return
        after = set()
        for k, x in enumerate(self.kernel.code):
            is_reduction, is_late = x.op.family is Family.REDUCTION, not after.isdisjoint(x.args)
            along = x.at and any(map(np.logical_and, x.at.strides, reduced))
            if is_late and (is_reduction or along):
                raise KernelFault("a row that cannot be kept is swept twice")
            if is_late or is_reduction:
                after.add(k)

    def _check_race(self, write, other):
        """Points run in any order, so no other point may touch what one of them writes."""
        if not (write[1] < other[2] and other[1] < write[2]):
            return
        a, b = write[0], other[0]
        if (
            (a.op, b.op) == (instructions.STORE, instructions.LOAD)
            and (self.slots[a.slot], a.dtype.itemsize) == (self.slots[b.slot], b.dtype.itemsize)
            and (a.at, 0) == (b.at, b.extent)
        ):
            return
        unit = min(a.dtype.itemsize, b.dtype.itemsize)
        if np.isin(self._addresses(write, unit), self._addresses(other, unit)).any():
            raise KernelFault(f"in {self.kernel.name}, a {a.op} races with a {b.op}")

    def _addresses(self, access, unit):
        x, _, _, positions, where = access
        positions = self._positions(x.at) if positions is None else positions
        used = positions.ravel() if where is None else positions[where]
        size = x.dtype.itemsize
        return self.slots[x.slot] + used[:, None] * size + np.arange(0, size, unit)


def cast(value, dtype):
    """Convert as `astype` does. Out of range, NumPy's answer would depend on the loop that ran."""
    if value.dtype.kind in "fc" and dtype.kind in "iu":
        low, high = INTEGER_RANGES[dtype]
        real = value.real.astype(np.float64)
        value = np.where((real >= low) & (real < high + 1), real, 0)
    return convert(value, dtype)


def apply(op, dtype, *args):
    """Apply an elementwise op so that an element's bits do not depend on where it lies."""
    if op.exact and args[0].dtype.kind != "c":
        return np.asarray(twin(op)(*args), dtype)
    # NumPy takes shortcuts for repeated and single operands, so there must be neither.
    shape = np.broadcast(*args).shape
    size = math.prod(shape)
    flat = [np.empty(max(size, 2), x.dtype) for x in args]
    for to, x in zip(flat, args, strict=True):
        to.reshape(shape if size > 1 else -1)[...] = x if size > 1 else x.ravel()
    result = np.asarray(twin(op)(*flat), dtype)
    if op in (elementwise.MAXIMUM, elementwise.MINIMUM, elementwise.CLIP) and dtype.kind == "f":
        result += 0  # Of two zeros, NumPy's vector and scalar loops pick different ones.
    return result[:size].reshape(shape)
