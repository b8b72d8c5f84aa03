"""The CUDA expression of one elementwise operation, from its descriptor.

Besides ``{T}``, code may use ``{R}``, the result's type, and ``{U}``, the unsigned type in which
integers wrap. Code that calls ``name::function`` gets the header ``name.cuh``.
"""

import functools
import re
from collections.abc import Sequence

from tenferro_xp._backends.cuda.descriptors import describe
from tenferro_xp._backends.cuda.descriptors.descriptor import LaunchKind, c_type
from tenferro_xp._core.dtypes import FLOAT16, FLOAT32, DType
from tenferro_xp._core.errors import BackendFailure
from tenferro_xp._core.op import Op

_KINDS_BY_ARITY = {
    1: (LaunchKind.UNARY,),
    2: (LaunchKind.BINARY, LaunchKind.COMPARE),
    3: (LaunchKind.TERNARY, LaunchKind.SELECT, LaunchKind.CLAMP),
}


def expression(
    op: Op, operand_dtypes: Sequence[DType], result_dtype: DType, operand_texts: Sequence[str]
) -> tuple[str, set[str]]:
    """Return an expression of the result's C type, and the headers it needs beyond prelude.cuh."""
    template, headers = _template(op, tuple(operand_dtypes), result_dtype)
    texts = [text if text.isidentifier() else f"({text})" for text in operand_texts]
    return re.sub(r"\$(\d)", lambda match: texts[int(match[1])], template), set(headers)


@functools.cache
def _template(op: Op, operands: tuple[DType, ...], result: DType) -> tuple[str, frozenset[str]]:
    """Return the expression with ``$0``, ``$1``, ... for the operands, and its headers."""
    row = describe(op, *_KINDS_BY_ARITY[len(operands)])
    dtype = operands[-1]  # The first operand of a selection is its condition.
    texts = [f"${k}" for k in range(len(operands))]
    widened = dtype == FLOAT16 and row.half is None
    if widened:
        texts = [
            f"from_half({text})" if given == FLOAT16 else text
            for text, given in zip(texts, operands, strict=True)
        ]
        dtype = FLOAT32
    elif row.kind is LaunchKind.COMPARE and operands[0] != dtype:
        texts = ["integers::compare($0, $1)", "0"]

    real = row.half if dtype == FLOAT16 else row.real
    by_kind = {"b": row.boolean, "i": row.integer, "u": row.integer, "f": real, "c": row.complex}
    code = by_kind[dtype.kind] or row.code
    if code is None:
        raise BackendFailure(op.name, f"the CUDA backend has no code for {operands[-1]}")
    wrapping = "u64" if dtype.itemsize == 8 else "u32"
    code = code.format(*texts, T=c_type(dtype), R=c_type(result), U=wrapping)

    headers = {f"{name}.cuh" for name in re.findall(r"(\w+)::", code)}
    if row.header:
        headers.add(row.header)
    if dtype.kind == "c":
        headers.add("complex.cuh")
    convert = "cast<f16>" if result == FLOAT16 else c_type(result)
    return f"{convert}({code})", frozenset(headers)
