import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenferro_xp as xp
from tenferro_xp._backends.cuda import compiler, integer_matmul

pytestmark = pytest.mark.usefixtures("library_products")

DTYPES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
WIDTHS = ["bool", "int8", "int16", "int32", "int64"]


def operands(dtype, batch, m, k, n):
    """Integers over their whole range; bools so sparse that about half of the products are true."""
    rng, shapes = np.random.default_rng(m + k + n), [(batch, m, k), (batch, k, n)]
    if dtype == "bool":
        return [rng.random(shape) < 0.8 / k**0.5 for shape in shapes]
    info = np.iinfo(dtype)
    return [rng.integers(info.min, info.max, shape, dtype, endpoint=True) for shape in shapes]


def multiply(a, b, view=lambda _, x: x):
    """Check the product of views of ``a`` and ``b``, and return the matmul kernels launched."""
    x, y = view(xp, xp.asarray(a)), view(xp, xp.asarray(b))
    with xp.profile() as run:
        result = np.asarray(x @ y)
    assert_array_equal(result, view(np, a) @ view(np, b), strict=True)
    return [k.name.removeprefix("matmul_") for k in run.kernels if k.name.startswith("matmul_")]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(1, 70, 90, 1), (1, 1, 90, 70), (5, 7, 130, 3), (1, 2, 70, 50)])
def test_thin_products_wrap_as_numpys_do(gpu, dtype, shape):
    multiply(*operands(dtype, *shape))


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("shape", [(2, 67, 37, 19), (1, 17, 70, 131)])
def test_register_tiles_cover_ragged_edges(gpu, dtype, shape):
    assert multiply(*operands(dtype, *shape)) == ["tiled"]


@pytest.mark.parametrize(
    ("dtype", "shape"), [("int32", (1, 515, 18, 530)), ("int64", (2, 65, 33, 70))]
)
def test_the_largest_register_tiles(gpu, dtype, shape):
    assert multiply(*operands(dtype, *shape)) == ["tiled"]


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16"])
def test_narrow_operands_use_the_tensor_cores(gpu, dtype):
    assert multiply(*operands(dtype, 2, 131, 70, 97)) == ["planes", "planes", "wmma"]


def test_int32_on_the_tensor_cores_is_exact(gpu, monkeypatch):
    monkeypatch.setitem(integer_matmul.MIN_WMMA_EXTENT, 4, 32)
    assert "wmma" in multiply(*operands("int32", 1, 40, 150, 133))


@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", DTYPES)
def test_large_products(gpu, dtype):
    multiply(*operands(dtype, 1, 600, 1100, 530))


@pytest.mark.real_gpu
def test_tensor_core_sums_wrap_and_do_not_saturate(gpu):
    k = 40_001  # 255 * 255 * k > 2**31, and there are too many tiles for k to be split.
    a = xp.broadcast_to(xp.full((128, k), 255, dtype=xp.uint8), (1024, 128, k))
    assert_array_equal(np.asarray(a @ a.mT), 255 * 255 * k % 256)


VIEWS = {
    "by columns": lambda ns, x: (
        ns.asarray(ns.reshape(x.mT, (-1,)), copy=True).reshape(x.mT.shape).mT
    ),
    "reversed": lambda _, x: x[::-1, ::-1, ::-1],
    "strided": lambda _, x: x[:, 1::2, 1::2],
    "one matrix": lambda ns, x: ns.broadcast_to(x[1], x.shape),
    "one row": lambda ns, x: ns.broadcast_to(x[:, :1, :], x.shape),
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(("dtype", "n"), [("int8", 70), ("int32", 70), ("int32", 2)])
def test_any_strides(gpu, dtype, n, view):
    multiply(*operands(dtype, 2, 66, 74, n), VIEWS[view])


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("shape", [(2, 2, 9001, 3), (1, 9, 2101, 10), (1, 33, 2101, 34)])
def test_a_long_k_is_split(gpu, dtype, shape, monkeypatch):
    plans, plan = [], integer_matmul._plan
    monkeypatch.setattr(integer_matmul, "_plan", lambda *a: plans.append(plan(*a)) or plans[-1])
    multiply(*operands(dtype, *shape))
    *_, k, splits, depth = plans[0].product
    assert splits > 1 and depth < k


@pytest.mark.parametrize("shape", [(2, 512, 3), (16, 512, 16), (32, 256, 32)])
def test_a_count_of_true_products_that_is_a_multiple_of_256_is_true(gpu, shape):
    m, k, n = shape
    multiply(np.ones((m, k), bool), np.ones((k, n), bool))


@pytest.mark.parametrize("arch", [75, 90])
def test_the_tensor_core_instructions_assemble(arch):
    pytest.importorskip("cuda.bindings.nvrtc")
    source = integer_matmul._source("wmma", xp.int16, EXTENT=128, DEPTH=64, THREADS=256)
    assert compiler.compile_cubin(source, arch).startswith(b"\x7fELF")
