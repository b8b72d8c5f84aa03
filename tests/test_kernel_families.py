"""A sample of every kernel family compiles with real NVRTC, which needs no GPU."""

import numpy as np
import pytest

import tenferro_xp as xp
from tenferro_xp._backends.cuda import compiler
from tenferro_xp._graph import evaluate

OLDEST_ARCHITECTURE = 75


def noise(*shape, dtype="float32"):
    return xp.asarray(np.random.default_rng(0).uniform(1, 9, shape).astype(dtype))


def scatter(x, index):
    x[index] = x * 2
    return x


def fused():
    x = noise(300, 256)
    weights = xp.exp(x - xp.max(x, axis=1, keepdims=True))
    yield weights / xp.sum(weights, axis=1, keepdims=True)
    yield x * 2 + x[0]
    yield xp.roll(x, 1, axis=1)[1:] - x[:-1]
    yield xp.reshape(x.T, (-1,))
    yield xp.argmax(noise(20_000, 7, dtype="complex64"), axis=0)
    yield xp.sum(xp.astype(x, xp.int8))
    yield xp.cumulative_sum(x, axis=1)
    yield scatter(noise(50), xp.arange(50) % 7)


def ordering():
    x = noise(40_000)
    labels = xp.astype(x, xp.int32)
    yield xp.cumulative_sum(x)
    yield xp.cumulative_sum(noise(8, 40_000), axis=0)
    yield xp.argsort(noise(3, 9000))
    yield xp.sort(noise(300_000))
    yield x[x > 5]
    yield xp.searchsorted(xp.sort(x[:100]), x)
    yield xp.isin(labels, labels[:3])
    yield xp.histogram(x)[0]
    yield xp.bincount(labels, x)


def matrices():
    for dtype, side in (("int8", 130), ("int64", 70)):
        yield noise(side, side, dtype=dtype) @ noise(side, side, dtype=dtype)
    yield noise(9, 4000, dtype="int32") @ noise(4000, 9, dtype="int32")
    for shape in ((300, 3, 3), (20, 20), (3, 170, 170)):
        a = noise(*shape) + 9 * shape[-1] * xp.eye(shape[-1], dtype=xp.float32)
        yield from (xp.linalg.inv(a), xp.linalg.det(a))
    for a in (noise(300, 3, 3), noise(20, 20)):
        yield xp.linalg.cholesky(a @ a.mT + xp.eye(a.shape[-1], dtype=xp.float32))
        for function in (xp.linalg.qr, xp.linalg.svd, xp.linalg.eigh, xp.linalg.eig):
            yield function(a)[0]


@pytest.mark.parametrize("samples", [fused, ordering, matrices])
def test_kernels_compile(gpu, always_fuse, samples):
    pytest.importorskip("cuda.bindings.nvrtc")
    evaluate.forget_plans()
    loaded = gpu._backend.runtime.context._loaded
    earlier = dict(loaded)
    loaded.clear()
    gpu._backend.runtime._prepared.cache_clear()
    for result in samples():
        xp.evaluate(result)
    sources = list(loaded)
    loaded.update(earlier)
    assert len(sources) >= 8
    for source in sources:
        assert compiler.compile_cubin(source, OLDEST_ARCHITECTURE).startswith(b"\x7fELF")
