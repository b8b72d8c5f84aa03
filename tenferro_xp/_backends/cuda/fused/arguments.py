"""A kernel's one parameter: what changes with each launch, then what its plan has fixed."""

import struct
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

from tenferro_xp._backends.cuda.descriptors.descriptor import c_type
from tenferro_xp._core.backend import Buffer
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.layout import ceil_div

# Leaves room for the threads of a last, partial block or chunk to count past the end.
MAX_NARROW_INDEX = 2**31 - 2**28

_FORMATS = {"bool": "?", "f16": "e", "f32": "f", "f64": "d", "c64": "8s", "c128": "16s"} | {
    f"{kind}{8 << k}": code
    for kind, codes in (("i", "bhiq"), ("u", "BHIQ"))
    for k, code in enumerate(codes)
}


class Arguments:
    """Hands out the name of each argument as the source asks for it."""

    def __init__(self, reach: int) -> None:
        self.index_bits = 32 if reach <= MAX_NARROW_INDEX else 64
        # By name: (size, declaration, struct format, slot, the dtype of a complex scalar).
        self._changing: dict[str, tuple[int, str, str, int, DType | None]] = {}
        self._names: dict[tuple[str, Any], str] = {}
        self._buffers: dict[str, Buffer] = {}
        self._declarations: list[str] = []
        self._fixed: list[int] = []

    def _name(self, prefix: str, key: Any) -> tuple[str, bool]:
        count = len(self._names)
        name = self._names.setdefault((prefix, key), f"{prefix}{count}")
        return name, len(self._names) > count

    def pointer(self, slot: int, dtype: DType) -> str:
        name, _ = self._name("array", (slot, dtype))
        self._changing[name] = (8, f"{c_type(dtype)}* {name};", "Q", slot, None)
        return f"p.{name}"

    def scalar(self, slot: int, dtype: DType) -> str:
        name, ctype = self._name("scalar", slot)[0], c_type(dtype)
        packed = dtype if dtype.kind == "c" else None
        self._changing[name] = (dtype.itemsize, f"{ctype} {name};", _FORMATS[ctype], slot, packed)
        return f"p.{name}"

    def number(self, prefix: str, key: Any, value: int) -> str:
        """Return the name of an Index. Those with one prefix and key are one argument."""
        name, is_new = self._name(prefix, key)
        return self.named(name, value) if is_new else f"p.{name}"

    def named(self, name: str, value: int) -> str:
        self._declarations.append(f"Index {name};")
        self._fixed.append(value)
        return f"p.{name}"

    def divisor(self, name: str, extent: int) -> str:
        shift = (extent - 1).bit_length()
        magic = ((1 << shift) - extent << self.index_bits) // extent + 1
        self._declarations.append(f"Divisor {name};")
        self._fixed += (extent, magic, shift)
        return f"p.{name}"

    def scratch(self, name: str, buffer: Buffer) -> None:
        self._buffers[name] = buffer

    def _fields(self) -> list[tuple[int, str, str, int, DType | None]]:
        # Widest first, so that C puts no padding between them.
        return sorted(self._changing.values(), key=lambda field: -field[0])

    def declaration(self) -> str:
        fixed = [*[f"u32* {name};" for name in self._buffers], *self._declarations]
        lines = [*[field[1] for field in self._fields()], "alignas(8) " + fixed[0], *fixed[1:]]
        return "struct alignas(16) Params {\n  " + "\n  ".join(lines) + "\n};"

    @property
    def _fixed_at(self) -> int:
        return ceil_div(sum(field[0] for field in self._changing.values()), 8) * 8

    @property
    def nbytes(self) -> int:
        end = self._fixed_at + 8 * len(self._buffers) + len(self._fixed) * self.index_bits // 8
        return ceil_div(end, 16) * 16

    def binder(
        self, memory: memoryview, plan_slots: Sequence[int]
    ) -> tuple[Callable[[list[Any]], Sequence[Any]], Callable[..., None]]:
        """Write the fixed arguments to ``memory``. Return what picks and packs the others."""
        code, mask = "I" if self.index_bits == 32 else "Q", (1 << self.index_bits) - 1
        struct.pack_into(
            f"{len(self._buffers)}Q{len(self._fixed)}{code}",
            memory,
            self._fixed_at,
            *[buffer.ptr for buffer in self._buffers.values()],
            *[value & mask for value in self._fixed],
        )
        _, _, formats, numbers, complex_dtypes = zip(*self._fields(), strict=True)
        slots = [plan_slots[number] for number in numbers]
        bind = partial(struct.Struct("".join(formats)).pack_into, memory, 0)
        vars(bind)["scratch"] = self._buffers  # They must live as long as the launch.
        if len(slots) > 1 and all(dtype is None for dtype in complex_dtypes):
            return itemgetter(*slots), bind
        return partial(_pick, list(zip(slots, complex_dtypes, strict=True))), bind


def _pick(fields: list[tuple[int, DType | None]], values: list[Any]) -> list[Any]:
    return [values[k] if dtype is None else dtype.type(values[k]).tobytes() for k, dtype in fields]
