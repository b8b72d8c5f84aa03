"""Forms: an operation with everything about it settled but the values."""

from functools import lru_cache
from typing import Any

from tenferro_xp._core.catalog.indexing import BUFFER
from tenferro_xp._core.dtypes import FLOAT32, FLOAT64, DType
from tenferro_xp._core.layout import Layout
from tenferro_xp._core.op import Op


class Form:
    """Interned like a layout, by `make_form`. The catalog says what each op's ``params`` are."""

    __slots__ = (
        "dtypes",
        "op",
        "operands",
        "params",
        "result",
        "results",
        "stored",
        "takes_floats",
    )

    def __init__(
        self,
        op: Op,
        operands: tuple[Layout | None, ...],
        dtypes: tuple[DType, ...],
        results: tuple[Layout, ...],
        params: tuple[Any, ...],
    ) -> None:
        self.op = op
        # How each operand is read; None for a scalar.
        self.operands = operands
        # What each operand is cast to, then what the op yields before its cast to the result.
        self.dtypes = dtypes
        self.takes_floats = bool(dtypes) and dtypes[0] in (FLOAT32, FLOAT64)
        # Always contiguous. Only a routine that runs at its call has more than one.
        self.results = results
        self.result = results[0]
        self.params = params
        # The form of the same value once it is in memory.
        self.stored: Form = self if op is BUFFER else buffer_form(self.result)


make_form = lru_cache(maxsize=16_384)(Form)


def buffer_form(layout: Layout) -> Form:
    return make_form(BUFFER, (), (), (layout,), ())
