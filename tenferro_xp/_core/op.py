"""What the catalog says of an operation: its name, its family and its dtype policy."""

import enum
from dataclasses import dataclass
from typing import Literal

from tenferro_xp._core import dtypes
from tenferro_xp._core.dtypes import DType


class Family(enum.Enum):
    """How an operation reads its operands, which is all that the planner needs to know."""

    ELEMENTWISE = enum.auto()
    REDUCTION = enum.auto()
    SCAN = enum.auto()
    INDEXING = enum.auto()  # One of the few operations that the planner turns into index maps.
    ROUTINE = enum.auto()  # Runs whole, on operands that are in memory.


@dataclass(frozen=True)
class Policy:
    """Which dtypes an operation takes, computes in and returns."""

    kinds: str
    widen: Literal["no", "bool to int8", "to floating", "to float64", "to bool"] = "no"
    result: Literal["same", "bool", "real"] = "same"

    def resolve(self, name: str, *operands: DType | type) -> tuple[DType, DType]:
        """Return the dtype to compute in and that of the result."""
        dtype = dtypes.promote(*operands)
        if self.widen == "to bool":
            dtype = dtypes.BOOL
        elif self.widen == "bool to int8" and dtype.kind == "b":
            dtype = dtypes.INT8
        elif self.widen == "to floating":
            dtype = dtypes.to_floating(dtype)
        elif self.widen == "to float64" and dtype.kind in "biu":
            dtype = dtypes.FLOAT64
        if dtype.kind not in self.kinds:
            given = " and ".join(x.__name__ if isinstance(x, type) else x.name for x in operands)
            taken = ", ".join(dict.fromkeys(_KIND_NAMES[kind] for kind in self.kinds))
            raise TypeError(f"{name}: not defined for {given}; it takes {taken} dtypes")
        results = {"same": dtype, "bool": dtypes.BOOL, "real": dtypes.to_real(dtype)}
        return dtype, results[self.result]


_KIND_NAMES = {"b": "boolean", "i": "integer", "u": "integer", "f": "real floating", "c": "complex"}

ANY = Policy("biufc")
REAL = Policy("biuf")
NUMERIC = Policy("iufc")
ARITHMETIC = Policy("iufc", widen="bool to int8")
REAL_ARITHMETIC = Policy("iuf", widen="bool to int8")
MAGNITUDE = Policy("biufc", result="real")
DIVISION = Policy("fc", widen="to float64")
FLOATING = Policy("fc", widen="to floating")
REAL_FLOATING = Policy("f", widen="to floating")
PREDICATE = Policy("biufc", result="bool")
REAL_PREDICATE = Policy("f", widen="to floating", result="bool")
LOGICAL = Policy("b", widen="to bool")
BITWISE = Policy("biu")
INTEGER = Policy("iu", widen="bool to int8")

# Machine instructions for one real element, roughly: the planner weighs them against bytes.
CHEAP, MODERATE, DEAR, VERY_DEAR = 1, 10, 25, 80


@dataclass(frozen=True, eq=False, repr=False)
class Op:
    name: str
    arity: int = 1
    policy: Policy = ANY
    cost: int = CHEAP
    family: Family = Family.ELEMENTWISE
    exact: bool = False  # Exactly rounded, so that the host computes the bits that a device would.

    def __repr__(self) -> str:
        return self.name
