"""NumPy twins of the reductions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tenferro_xp._core.backend import HostArray
from tenferro_xp._core.catalog import reductions
from tenferro_xp._core.form import Form
from tenferro_xp._core.op import Op


def _reduce(ufunc: np.ufunc, form: Form, x: HostArray) -> Any:
    axes = tuple(axis for axis, reduced in enumerate(form.params[0]) if reduced)
    dtype = form.dtypes[0]
    if ufunc is np.add and x.dtype.kind == "b" and len(axes) == x.ndim and dtype.itemsize == 8:
        return np.count_nonzero(x)  # Eight times as fast.
    return ufunc.reduce(x.real if dtype.kind in "iuf" else x, axes, dtype)


def _find(function: Callable[..., Any], form: Form, x: HostArray) -> Any:
    reduced, position = form.params
    order = sorted(range(x.ndim), key=lambda axis: (reduced[axis], -position[axis]))
    return function(x.transpose(order).reshape((*form.result.shape, -1)), axis=-1)


TWINS: dict[Op, Callable[..., Any]] = {
    reductions.SUM: partial(_reduce, np.add),
    reductions.PROD: partial(_reduce, np.multiply),
    reductions.MAX: partial(_reduce, np.maximum),
    reductions.MIN: partial(_reduce, np.minimum),
    reductions.ALL: partial(_reduce, np.logical_and),
    reductions.ANY: partial(_reduce, np.logical_or),
    reductions.ARGMAX: partial(_find, np.argmax),
    reductions.ARGMIN: partial(_find, np.argmin),
}
