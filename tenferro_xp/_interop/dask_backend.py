"""The `dask.array` backend "tenferro_xp". Importing this makes our arrays a type of chunk."""

# mypy: allow-untyped-calls

from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from dask import config
from dask.array.backends import ArrayBackendEntrypoint
from dask.array.dispatch import numel_lookup, percentile_lookup, to_numpy_dispatch

import tenferro_xp as xp
from tenferro_xp._api.host import to_host
from tenferro_xp._array import Array
from tenferro_xp._interop import dask_hooks
from tenferro_xp.random import Generator, Size


def _count(x: Array, **options: Any) -> Array:
    """Return how many elements each result of a reduction covers, without an upload."""
    count = np.asarray(numel_lookup.dispatch(np.ndarray)(x, **options))
    each = count.flat[0] if count.size else 0
    return xp.full(count.shape, each, dtype=count.dtype, device=x.device)


da.register_chunk_type(Array)
numel_lookup.register(Array, _count)
percentile_lookup.register(Array, percentile_lookup.dispatch(np.ndarray))
to_numpy_dispatch.register(Array, to_host)


class BitGenerator(np.random.PCG64):
    """Seeds one chunk. Dask draws with the `random.default_rng` of this class's package."""


class RandomState(Generator):
    """Our generator, under the names that `dask.array.random`'s own functions call."""

    def random_sample(self, size: Size = None) -> Array:
        return self.random(size)

    def randint(self, low: Any, high: Any = None, size: Size = None, dtype: Any = int) -> Array:
        return self.integers(low, high, size, dtype)


def _creator(name: str, keyword: str = "meta") -> Any:
    """Return Dask's function with a prototype of ours, which follows it to each worker's device."""

    def create(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get(keyword) is None:
            kwargs[keyword] = xp.empty((0,))
        with config.set({"array.backend": "numpy"}):
            return getattr(da, name)(*args, **kwargs)

    create.__name__ = name
    return staticmethod(create)


class Backend(ArrayBackendEntrypoint):
    RandomState = RandomState
    default_bit_generator = BitGenerator

    arange = _creator("arange", "like")
    empty = _creator("empty")
    full = _creator("full")
    ones = _creator("ones")
    zeros = _creator("zeros")

    def __init__(self) -> None:
        dask_hooks.register()

    @classmethod
    def to_backend_dispatch(cls) -> Callable[..., Array]:
        return xp.asarray

    @staticmethod
    def to_backend(data: Any, **kwargs: Any) -> Any:
        return data if isinstance(data._meta, Array) else data.map_blocks(xp.asarray, **kwargs)
