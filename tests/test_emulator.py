"""The emulator does as CUDA does, and catches what would go wrong on a GPU."""

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose

import tenferro_xp as xp
from tenferro_xp._backends import resolve


def run(body, values, threads=64, **options):
    """Run ``body`` on ``x``, a copy of the values; ``i`` is the thread."""
    runtime, values = resolve("cuda").runtime, np.asarray(values, float)
    source = f"""#include "shared.cuh"
extern "C" __global__ void kernel(double* x) {{ int i = threadIdx.x; {body} }}"""
    buffer = runtime.upload(values)
    runtime.launch("probe", source, 1, threads, "P", buffer.ptr, **options)
    result = runtime.read(buffer.ptr, values.shape, values.dtype)
    del buffer
    runtime.synchronize()
    return result


def test_warp_and_block_operations(gpu):
    body = """
    x[i] = __shfl_up_sync(~0u, i, 3, 16);
    x[64 + i] = __shfl_down_sync(~0u, i, 5);
    x[128 + i] = __shfl_xor_sync(~0u, i, 9) + __shfl_sync(~0u, i, 2, 8);
    x[192 + i] = __popc(__match_any_sync(~0u, i / 5));
    x[256 + i] = __syncthreads_count(i < 40);
    x[320 + i] = i % 2 ? __ballot_sync(0xaaaaaaaa, i % 32 < 4) : 1;
    """
    i = np.arange(64)
    expected = [
        np.where(i % 16 >= 3, i - 3, i),
        np.where(i % 32 < 27, i + 5, i),
        (i ^ 9) + i // 8 * 8 + 2,
        ((i // 5 == i[:, None] // 5) & (i // 32 == i[:, None] // 32)).sum(0),
        np.full(64, 40),
        np.where(i % 2, 10, 1),
    ]
    assert run(body, np.zeros((6, 64))).tolist() == np.array(expected).tolist()


def test_math_that_libm_lacks(gpu):
    small = np.array([1e-300, 1e-9, 0.01, 0.3, 0.6, 0.9, 1 - 1e-9])
    wide = np.array([-20, -3.25, -0.1, 0.7, 9.1, 30.4, 600.3])
    cases = {
        "erfinv": (small, scipy.special.erfinv),
        "erfcinv": (2 * small, scipy.special.erfcinv),
        "normcdfinv": (small, scipy.special.ndtri),
        "normcdf": (wide, scipy.special.ndtr),
        "erfcx": (wide, scipy.special.erfcx),
        "cyl_bessel_i0": (wide, scipy.special.i0),
        "cyl_bessel_i1": (wide, scipy.special.i1),
        "sinpi": (wide, lambda x: scipy.special.sindg(180 * (x % 2))),
        "cospi": (wide, lambda x: scipy.special.cosdg(180 * (x % 2))),
    }
    body = "".join(f"x[{7 * k} + i] = {name}(x[{7 * k} + i]);" for k, name in enumerate(cases))
    found = run(body, [x for x, _ in cases.values()], threads=7)
    assert_allclose(found, [f(x) for x, f in cases.values()], rtol=1e-12)


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("x[i + 1] = 0;", "write after a block"),
        ("*(double2*)(x + 1) = {};", "misaligned"),
        ("x[i] = 1 << i;", "shift out of range"),
        ("x[i] = int(1e30 + x[i]);", "cast out of range"),
        ("x[i] = 1 / i;", "division by zero"),
        ("*(int*)(size_t)(8 * i) = 0;", "illegal address"),
        ("if (i) __syncwarp(); __syncthreads();", "deadlock"),
        ("dynamic_shared<int>()[i] = 0;", "shared memory"),
    ],
)
def test_faults_are_caught(body, fault):
    with pytest.raises(xp.BackendFailure, match=fault):
        run(body, np.zeros(64), shared=128)
