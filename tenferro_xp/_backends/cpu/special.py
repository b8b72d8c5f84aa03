"""Twins of the special functions, which are SciPy's, and of the random numbers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from tenferro_xp._backends.cpu import philox
from tenferro_xp._core.backend import HostArray
from tenferro_xp._core.catalog import special as ops
from tenferro_xp._core.op import Op


def _from_scipy(name: str, *operands: HostArray) -> Any:
    try:
        import scipy.special
    except ImportError as error:
        raise ImportError(f"{name}: the CPU device needs SciPy; run `pip install scipy`") from error
    return getattr(scipy.special, name)(*operands)


TWINS: dict[Op, Callable[..., Any]] = {
    **{op: partial(_from_scipy, op.name) for op in ops.FUNCTIONS},
    ops.RANDOM_UINT64: philox.bits,
    ops.UNIFORM_FLOAT32: lambda counter, key: philox.uniform32(philox.bits(counter, key)),
    ops.UNIFORM_FLOAT64: lambda counter, key: philox.uniform64(philox.bits(counter, key)),
    ops.NORMAL_FLOAT32: philox.normal32,
    ops.NORMAL_FLOAT64: philox.normal64,
    ops.MULTIPLY_HIGH: philox.multiply_high,
}
