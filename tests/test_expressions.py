"""The code of the elementwise descriptors, through the compiler that a GPU would use."""

import pytest

import tenferro_xp as xp
from tenferro_xp._backends.cuda import compiler
from tenferro_xp._backends.cuda.descriptors import elementwise, special
from tenferro_xp._backends.cuda.descriptors.descriptor import c_type
from tenferro_xp._backends.cuda.descriptors.expression import expression
from tenferro_xp._core import dtypes
from tenferro_xp._core.catalog.elementwise import COPY, HYPOT, WHERE


def signatures(table, dtype):
    for op in table:
        if dtype.kind in op.policy.kinds:
            operands = [xp.bool, dtype, dtype] if op is WHERE else [dtype] * op.arity
            yield op, operands, op.policy.resolve(op.name, dtype)[1]
    for target in (*dtypes.STANDARD, xp.float16):
        yield COPY, [dtype], target


def kernel_source(calls):
    headers, lines = set(), []
    for k, (op, operands, result) in enumerate(calls, 3):
        loads = [f"*({c_type(dtype)}*)p[{j}]" for j, dtype in enumerate(operands)]
        code, needed = expression(op, operands, result, loads)
        lines.append(f"*({c_type(result)}*)p[{k}] = {code};")
        headers |= needed
    includes = [f'#include "{name}"' for name in ["prelude.cuh", *sorted(headers)]]
    return "\n".join([*includes, 'extern "C" __global__ void kernel(void** p) {', *lines, "}"])


@pytest.mark.parametrize(
    ("chapter", "dtype", "arch"),
    [
        (elementwise, xp.bool, 90),
        (elementwise, xp.int8, 90),
        (elementwise, xp.uint64, 90),
        (elementwise, xp.float16, 75),
        (elementwise, xp.float32, 90),
        (elementwise, xp.float64, 90),
        (elementwise, xp.complex64, 90),
        (special, xp.uint64, 90),
        (special, xp.float32, 90),
    ],
)
def test_every_descriptor_compiles_with_nvrtc(chapter, dtype, arch):
    pytest.importorskip("cuda.bindings.nvrtc")
    source = kernel_source(signatures(chapter.DESCRIPTORS, dtype))
    assert compiler.compile_cubin(source, arch).startswith(b"\x7fELF")


def test_a_dtype_without_code_is_a_backend_failure():
    with pytest.raises(xp.BackendFailure, match=r"^hypot: .*complex64"):
        expression(HYPOT, [xp.complex64] * 2, xp.complex64, ["a", "b"])


def test_the_wrong_number_of_operands_is_a_backend_failure():
    with pytest.raises(xp.BackendFailure, match=r"^hypot: launches as binary"):
        expression(HYPOT, [xp.float32], xp.float32, ["a"])
