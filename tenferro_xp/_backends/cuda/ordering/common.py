"""Kernel sources and the geometry of operands."""

import math

import numpy as np

from tenferro_xp._backends.cuda.descriptors.descriptor import c_type
from tenferro_xp._core.dtypes import DType
from tenferro_xp._core.form import Form
from tenferro_xp._core.layout import Layout

WARP = 32
THREADS = 256
# Shared memory that a block may have on every GPU without asking.
MAX_SHARED = 48 << 10


def source(header: str, **definitions: DType | int | str) -> str:
    """Return a kernel's source, in which dtypes become type names and the rest constants."""
    lines = [
        f"typedef {c_type(value)} {name};"
        if isinstance(value, np.dtype)
        else f"#define {name} {str(value).lower() if isinstance(value, bool) else value}"
        for name, value in definitions.items()
    ]
    return "\n".join(['#include "prelude.cuh"', *lines, f'#include "{header}.cuh"\n'])


def operand(form: Form, position: int = 0) -> Layout:
    layout = form.operands[position]
    assert layout is not None
    return layout


def spacing(layout: Layout) -> int:
    """Return the stride between the elements of an evenly spaced operand."""
    ((_, stride),) = layout.runs() or [(1, 0)]
    return stride


def around(layout: Layout, axis: int) -> tuple[int, int, int]:
    """Return the shape as (outer, length of the axis, inner)."""
    shape = layout.shape
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def floor_power_of_two(n: int) -> int:
    return 1 << n.bit_length() >> 1
