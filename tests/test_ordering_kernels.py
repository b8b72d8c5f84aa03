"""The scan, sort, search and counting kernels under the real compiler."""

import numpy as np
import pytest

import tenferro_xp as xp
from tenferro_xp._backends.cuda import compiler
from tests.compare import put

FUTURE_GPU = 990  # Unknown to NVRTC, and so given PTX.


@pytest.mark.parametrize(
    "call",
    [
        lambda x, i: xp.cumulative_sum(x),
        lambda x, i: xp.cumulative_sum(xp.reshape(i, (20, -1)), axis=0),
        lambda x, i: xp.argsort(x),
        lambda x, i: xp.searchsorted(x, x),
        lambda x, i: x[xp.astype(i, xp.bool)],
        lambda x, i: xp.histogram(x, 5, (0, 1))[0],
        lambda x, i: xp.bincount(i, x),
    ],
)
def test_kernels_compile_and_keep_their_arrays_in_registers(gpu, monkeypatch, call):
    pytest.importorskip("cuda.bindings.nvrtc")
    runtime, sources = gpu._backend.runtime, set()
    launch = runtime.launch

    def note(name, source, *args, **options):
        sources.add(source)
        launch(name, source, *args, **options)

    monkeypatch.setattr(runtime, "launch", note)
    xp.evaluate(call(put(np.linspace(0, 1, 17_000), "float32"), put(np.arange(17_000) % 3)))
    assert sources
    for source in sources:
        assert compiler.compile_cubin(source, 75).startswith(b"\x7fELF")
        assert b".local" not in compiler.compile_cubin(source, FUTURE_GPU)


def test_a_few_kernels_serve_every_shape(gpu, monkeypatch):
    sources = set()
    monkeypatch.setattr(gpu._backend.runtime, "launch", lambda _, text, *a, **k: sources.add(text))
    for rows, columns in np.exp(np.random.default_rng(0).uniform(1, 6.9, (100, 2))).astype(int):
        x = xp.empty((rows, columns))
        for axis in (0, 1):
            xp.evaluate(xp.cumulative_sum(x, axis=axis), xp.sort(x, axis=axis))
    assert 2 <= len(sources) <= 5
