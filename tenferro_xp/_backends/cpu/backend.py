"""The CPU backend: host buffers, and the dispatch of a primitive to its NumPy twin."""

import functools
import importlib
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenferro_xp._backends import Device
from tenferro_xp._backends.cpu import memory
from tenferro_xp._backends.dlpack import HOST, Region
from tenferro_xp._core.backend import HostArray, Launch
from tenferro_xp._core.catalog.elementwise import COMPARISONS, COPY
from tenferro_xp._core.catalog.indexing import GATHER, WRITES
from tenferro_xp._core.dtypes import UINT8, DType
from tenferro_xp._core.errors import BackendFailure
from tenferro_xp._core.form import Form
from tenferro_xp._core.kernel import Kernel, Rows
from tenferro_xp._core.layout import Layout
from tenferro_xp._core.op import Family, Op

# Each has a table TWINS. An elementwise twin takes its operands, cast; any other (form, *operands).
# Either returns new, writable arrays.
_CHAPTERS = ("elementwise", "indexing", "reductions", "ordering", "linalg", "special")


class HostBuffer:
    """The memory of a C-contiguous NumPy array."""

    __slots__ = ("memory",)

    def __init__(self, memory: HostArray) -> None:
        self.memory = memory

    @property
    def ptr(self) -> int:
        return self.memory.ctypes.data

    def view(self, layout: Layout) -> HostArray:
        size = layout.dtype.itemsize
        strides = [stride * size for stride in layout.strides]
        return np.ndarray(layout.shape, layout.dtype, self.memory, layout.offset * size, strides)


@functools.cache
def twin(op: Op) -> Callable[..., Any]:
    for chapter in _CHAPTERS:
        table: dict[Op, Callable[..., Any]] = importlib.import_module(
            f"{__package__}.{chapter}"
        ).TWINS
        if op in table:
            return table[op]
    raise BackendFailure(op.name, "the CPU backend does not implement this operation")


def convert(x: HostArray, dtype: DType) -> HostArray:
    """Cast as `astype` does, without NumPy's warning for a dropped imaginary part."""
    return (x.real if dtype.kind in "iuf" else x).astype(dtype, copy=False)


class CpuBackend:
    defers = False
    dlpack_device = HOST
    stream = None

    def __init__(self) -> None:
        self.device = Device._of(self, "cpu")

    def allocate(self, nbytes: int) -> HostBuffer:
        return HostBuffer(memory.allocate(nbytes))

    def upload(self, host: HostArray) -> HostBuffer:
        return HostBuffer(host.copy())

    def download(self, buffer: Any, layout: Layout) -> HostArray:
        return np.array(buffer.view(layout))

    def call(self, form: Form, inputs: Sequence[Any]) -> list[HostBuffer]:
        result = form.result
        if form.op is COPY and form.operands[0] is None and not any(np.array(inputs).tobytes()):
            return [HostBuffer(np.zeros(result.shape, result.dtype))]  # No page is touched.
        if len(form.results) == 1 and not result.size and form.op not in WRITES:
            return [self.allocate(0)]
        elementwise = form.op.family is Family.ELEMENTWISE
        if elementwise and (form.op is COPY or isinstance(twin(form.op), np.ufunc)):
            buffer = self.allocate(result.nbytes)
            self.update(form, inputs, buffer, result)
            return [buffer]
        operands = _operands(form, inputs)
        with np.errstate(all="ignore"):
            if elementwise:
                values = twin(form.op)(*map(convert, operands, form.dtypes))
            elif form.op is GATHER or form.op in WRITES:  # These reach beyond their first operand.
                values = twin(form.op)(form, inputs[0], *operands[1:])
            else:
                values = twin(form.op)(form, *operands)
            if form.op in WRITES:
                return [self.allocate(0)]
            pairs = zip(values if len(form.results) > 1 else [values], form.results, strict=True)
            return [HostBuffer(np.asarray(x, layout.dtype, "C")) for x, layout in pairs]

    def update(self, form: Form, inputs: Sequence[Any], buffer: Any, layout: Layout) -> None:
        out, operands = buffer.view(layout), _operands(form, inputs)
        with np.errstate(all="ignore"):
            if form.op is COPY:
                source = operands[0].real if out.dtype.kind in "iuf" else operands[0]
                np.copyto(out, source, casting="unsafe")
            elif isinstance(function := twin(form.op), np.ufunc):
                # int64 meets uint64 in a loop of its own, which NumPy finds by itself.
                mixed = form.op in COMPARISONS and form.dtypes[0] != form.dtypes[1]
                signature = (None,) * 3 if mixed else (*form.dtypes[:-1], None)
                function(*operands, out=out, signature=signature, casting="unsafe")
            else:
                out[...] = function(*map(convert, operands, form.dtypes))

    def keeps_rows(self, rows: Rows) -> bool:
        return False

    def source(self, kernel: Kernel) -> str:
        raise BackendFailure(kernel.name, "the CPU device runs no kernels")

    def compile(self, kernels: Sequence[Kernel]) -> list[Launch]:
        raise BackendFailure("compile", "the CPU device runs no kernels")

    def enter(self) -> None:
        return None

    def launch_error(self, name: str, error: BaseException) -> None:
        return None

    def synchronize(self) -> None:
        pass

    def start_timer(self) -> Callable[[], Callable[[], float]]:
        began = time.perf_counter()

        def stop() -> Callable[[], float]:
            seconds = time.perf_counter() - began
            return lambda: seconds

        return stop

    def precede(self, stream: Any) -> None:
        if stream is not None:
            raise ValueError(f"the CPU has no streams, so stream must be None, not {stream!r}")

    follow = precede

    def borrow(self, address: int, nbytes: int, owner: object) -> HostBuffer:
        return HostBuffer(Region(address, (nbytes,), None, UINT8, True, owner).as_numpy())

    def take_back(self, buffer: Any, stream: Any) -> None:
        pass

    def receive(self, buffer: Any, layout: Layout) -> HostBuffer:
        return self.upload(buffer.view(layout))


def _operands(form: Form, inputs: Sequence[Any]) -> list[HostArray]:
    return [
        np.array(x, dtype) if layout is None else x.view(layout)
        for x, layout, dtype in zip(inputs, form.operands, form.dtypes, strict=False)
    ]


CPU = CpuBackend()
