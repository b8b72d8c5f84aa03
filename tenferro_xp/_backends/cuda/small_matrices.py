"""Factorizations of stacks of small matrices, each matrix by one thread."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from tenferro_xp._backends.cuda import tiles
from tenferro_xp._backends.cuda.descriptors.descriptor import c_type
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.catalog import linalg
from tenferro_xp._core.dtypes import to_real
from tenferro_xp._core.form import Form
from tenferro_xp._core.layout import Layout, ceil_div, memoize

if TYPE_CHECKING:
    from tenferro_xp._backends.cuda.runtime import Runtime

THREADS = 128
# A shorter stack is not worth compiling its sizes in: one kernel serves every size up to SMALL.
SMALL, LONG_STACK = 8, 256
# Beyond SMALL one thread is slow at a matrix, so it takes more of them to win; and a thread holds
# two rows at a time in registers.
LARGEST, VERY_LONG_STACK, MAX_ROW_BYTES = 16, 2_048, 128
# Working in registers takes unrolling everything, and compile time grows with the cube of the size.
MAX_UNROLLED, MAX_UNROLLED_SVD, MAX_REGISTER_BYTES = 4, 3, 512
# Several blocks share a multiprocessor, so that one computes while another loads.
MAX_SHARED_BYTES = 40 * 1024
# The most that any op needs for SMALL matrices: a, u, vh and s of an SVD, made odd.
SMALL_SLOT = 3 * SMALL * SMALL + SMALL + 1

_INFALLIBLE = (linalg.DET, linalg.SLOGDET, linalg.QR)
_FALLIBLE = (
    *(linalg.INV, linalg.SOLVE, linalg.CHOLESKY),
    *(linalg.EIGH, linalg.EIGVALSH, linalg.SVD, linalg.SVDVALS),
)
# The last result of these takes the place of their last operand.
_IN_PLACE = (linalg.SOLVE, linalg.CHOLESKY, linalg.QR)


class Part(NamedTuple):
    """An operand or a result, as it lies in one matrix's slot of shared memory."""

    rows: int
    columns: int
    offset: int
    real: int


class Plan(NamedTuple):
    source: str
    blocks: int
    format: str
    matrices: int
    parts: tuple[int, ...]


def serves(form: Form) -> bool:
    """Whether `run` takes this factorization."""
    return _plan(form) is not None


def run(runtime: Runtime, form: Form, *addresses: int) -> list[Buffer]:
    plan = _plan(form)
    assert plan is not None
    results = [runtime.allocate(layout.nbytes) for layout in form.results]
    arrays, failed = [*addresses, *[result.ptr for result in results]], 0
    if form.op in _FALLIBLE:
        failed = arrays.pop()
        runtime.zero(failed, form.results[-1].nbytes)
    args = (plan.matrices, failed, *arrays, *plan.parts)
    runtime.launch(f"small_{form.op.name}", plan.source, plan.blocks, THREADS, plan.format, *args)
    return results


@memoize
def _plan(form: Form) -> Plan | None:
    if form.op not in _FALLIBLE + _INFALLIBLE:
        return None
    operands = [layout for layout in form.operands if layout is not None]
    dtype, matrices = operands[0].dtype, math.prod(operands[0].shape[:-2])
    parts = _parts(form, operands)
    longest = max(max(part.rows, part.columns) for part in parts)
    largest = min(LARGEST, MAX_ROW_BYTES // dtype.itemsize)
    if longest > (largest if matrices >= VERY_LONG_STACK else SMALL):
        return None

    lines = ['#include "prelude.cuh"', f"#define OPERATION {form.op.name}"]
    if matrices >= LONG_STACK:
        slot = max(part.offset + part.rows * part.columns for part in parts) | 1
        listed = ", ".join("{{{}, {}, {}, {}}}".format(*part) for part in parts)
        lines.append(f"#define COMPILED_PARTS {{{listed}}}")
    else:
        slot, longest = SMALL_SLOT, SMALL
    slot_bytes = slot * dtype.itemsize
    count = min(THREADS, 1 << (MAX_SHARED_BYTES // slot_bytes).bit_length() - 1)
    tiles.validate((count,))
    unrolled = MAX_UNROLLED_SVD if form.op is linalg.SVD else MAX_UNROLLED
    in_registers = longest <= unrolled and slot_bytes <= MAX_REGISTER_BYTES
    lines += [
        f"typedef {c_type(dtype)} T;",
        f"typedef {c_type(to_real(dtype))} R;",
        f"constexpr int THREADS = {THREADS}, COUNT = {count}, SLOT = {slot}, LONGEST = {longest};",
        f"constexpr int OPERANDS = {len(operands)}, PARTS = {len(parts)};",
        f"constexpr bool IN_REGISTERS = {int(in_registers)};",
        '#include "small_matrices.cuh"\n',
    ]
    fields = tuple(field for part in parts for field in part)
    format = f"qP{len(parts)}P{len(fields)}i"
    return Plan("\n".join(lines), ceil_div(matrices, count), format, matrices, fields)


def _parts(form: Form, operands: list[Layout]) -> list[Part]:
    """Lay out the operands and then the results. Vectors and scalars are one column."""
    results = form.results[:-1] if form.op in _FALLIBLE else form.results
    parts, offset = [], 0
    for layout in (*operands, *results):
        rows, columns, *_ = (*layout.shape[operands[0].ndim - 2 :], 1, 1)
        parts.append(Part(rows, columns, offset, int(layout.dtype.kind == "f")))
        offset += rows * columns
    if form.op in _IN_PLACE:
        parts[-1] = parts[-1]._replace(offset=parts[len(operands) - 1].offset)
    return parts
