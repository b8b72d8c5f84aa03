"""What this backend adds to a row of the catalog."""

import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.dtypes import DType

# Takes (runtime, form, *addresses), each address that of its operand's first element.
Routine = Callable[..., Sequence[Buffer]]


def c_type(dtype: DType) -> str:
    return f"{dtype.kind}{8 * dtype.itemsize}" if dtype.kind != "b" else "bool"


class LaunchKind(enum.Enum):
    UNARY = "unary"
    BINARY = "binary"
    TERNARY = "ternary"
    COMPARE = "compare"
    SELECT = "select"
    CLAMP = "clamp"
    REDUCTION = "reduction"
    SCAN = "scan"
    ROUTINE = "routine"


@dataclass(frozen=True)
class Descriptor:
    """How an operation is launched, and its code for each kind of operand.

    Code is a CUDA expression in the operands ``{0}``, ``{1}``, ... and their C type ``{T}``. Its
    value is converted to the result's type. ``code`` serves the kinds that have none of their own.
    float16 operands arrive as f32, unless ``half`` is given. Complex code may use complex.cuh.
    """

    kind: LaunchKind
    code: str | None = None
    boolean: str | None = None
    integer: str | None = None
    half: str | None = None
    real: str | None = None
    complex: str | None = None
    header: str | None = None  # The file under kernels/ that the code needs beyond prelude.cuh.
    routine: Routine | None = None
