"""Products of matrices and tensors, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenferro_xp as xp

pytestmark = pytest.mark.usefixtures("library_products")


def whole(shape, dtype="float64", seed=0):
    """Small integers, whose products and sums are exact in any order."""
    re, im = np.random.default_rng(seed).integers(-3, 4, (2, *shape))
    return np.asarray(re + 1j * im if np.dtype(dtype).kind == "c" else re).astype(dtype)


def check(got, want):
    assert_array_equal(np.asarray(got), want, strict=True)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((17,), (17,)), ((17,), (17, 12)), ((12, 17), (17,)), ((17,), (3, 17, 12)),
        ((3, 12, 17), (17,)), ((10, 17), (17, 12)), ((3, 10, 17), (17, 12)),
        ((10, 17), (3, 17, 12)), ((10, 17), (3, 17, 1)), ((3, 10, 17), (3, 17, 12)),
        ((2, 1, 10, 17), (3, 17, 12)), ((2, 3, 1, 17), (2, 1, 17, 12)), ((50, 3, 3), (50, 3, 3)),
        ((40, 3), (3, 2)), ((2, 3), (3, 40)), ((12, 1), (1, 12)), ((1, 1), (1, 1)),
        ((0, 17), (17, 12)), ((10, 0), (0, 12)), ((0, 10, 17), (17, 12)), ((0,), (0,)),
    ],
)  # fmt: skip
def test_matmul_broadcasts_like_numpy(device, left, right):
    a, b = whole(left), whole(right, seed=1)
    check(xp.asarray(a) @ xp.asarray(b), a @ b)


@pytest.mark.parametrize(
    "dtypes",
    [(d, d) for d in ("bool", "int8", "int64", "float16", "float32", "complex64", "complex128")]
    + [("int32", "float32"), ("float32", "complex64")],
)
def test_matmul_keeps_or_promotes_dtypes(device, dtypes):
    for left, right in [((10, 40), (40, 12)), ((2, 9, 40), (2, 40, 9)), ((10, 40), (40,))]:
        a, b = whole(left, dtypes[0]), whole(right, dtypes[1], 1)
        check(xp.matmul(xp.asarray(a), xp.asarray(b)), a @ b)


VIEWS = [
    lambda ns, x: x[:2, :18, :18],
    lambda ns, x: x[1:3, 1:19, 3:21].mT,
    lambda ns, x: x[::2, ::2, ::2],
    lambda ns, x: x[:1:-1, :18, :18],
    lambda ns, x: x[0, 17::-1, :18],
    lambda ns, x: ns.broadcast_to(x[0, :1, :18], (2, 18, 18)),
    lambda ns, x: ns.permute_dims(x[:, :18, :18], (1, 2, 0))[..., 0],
]


def test_matmul_takes_any_strides(device):
    a = whole((4, 36, 36))
    x = xp.asarray(a)
    for first in VIEWS:
        for second in VIEWS:
            check(first(xp, x) @ second(xp, x), first(np, a) @ second(np, a))


def test_matmul_result_is_in_c_order(device):
    a = xp.asarray(np.asfortranarray(whole((5, 3, 3))))
    xp.reshape(a @ a, (-1,), copy=False)


def test_half_precision_accumulates_in_float32(device):
    ones = xp.ones((16, 4096), dtype=xp.float16)
    check(ones @ ones.T, np.full((16, 16), 4096, "float16"))
    check(ones @ ones[0], np.full(16, 4096, "float16"))


def test_float32_products_use_every_bit(device):
    a = np.eye(256, dtype="float32") * np.float32(1 + 2**-23)
    check(xp.asarray(a) @ xp.eye(256, dtype=xp.float32), a)


@pytest.mark.real_gpu
def test_matmul_of_more_than_65535_matrices(gpu):
    a = whole((70_000, 17, 17), "float32")
    check(xp.asarray(a) @ xp.asarray(a), a @ a)


def test_views_reach_blas_without_a_copy(gpu, always_fuse):
    x = xp.asarray(whole((4, 36, 36)))
    for a, b in [(x[0].T, x[1, :, 2:20]), (x, x[0].T), (x[::2].mT, x[1::2, :, :10])]:
        with xp.profile() as run:
            xp.evaluate(a @ b)
        assert len(run.kernels) == 1


def test_products_with_vectors_and_tiny_matrices_fuse(gpu, always_fuse):
    a, tiny = xp.asarray(whole((40, 30))), xp.asarray(whole((100, 3, 3)))
    for program in (lambda: xp.tanh(a @ (a[0] + 1)), lambda: tiny @ tiny.mT * 2):
        with xp.profile() as run:
            xp.evaluate(program())
        assert len(run.kernels) == 1


def test_vecdot_conjugates_the_first_operand(device):
    a, b = whole((4, 1, 5), "complex128"), whole((3, 5), "complex128", 1)
    check(xp.vecdot(xp.asarray(a), xp.asarray(b)), np.vecdot(a, b))
    check(xp.vecdot(xp.asarray(b), xp.asarray(b), axis=-2), np.vecdot(b, b, axis=-2))


@pytest.mark.parametrize("axes", [0, 1, 2, ([1, 2], [1, 0]), ([-1], [0]), (2, 1), ([], [])])
def test_tensordot(device, axes):
    a, b = whole((3, 4, 4)), whole((4, 4, 10), seed=1)
    check(xp.tensordot(xp.asarray(a), xp.asarray(b), axes=axes), np.tensordot(a, b, axes))


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ii", [(4, 4)]), ("ii->i", [(4, 4)]), ("ba", [(3, 4)]), ("...i->...", [(2, 3, 4)]),
        ("ij,jk", [(9, 10), (10, 11)]), ("i,j->ji", [(3,), (4,)]), ("ij,ij->i", [(3, 4), (3, 4)]),
        ("bij, bkj -> kbi", [(2, 9, 20), (2, 11, 20)]), ("ijk,jl->l", [(2, 3, 4), (3, 5)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]), ("ij,ij->j", [(1, 4), (3, 4)]),
        (",i", [(), (3,)]), ("ij,jk", [(2, 0), (0, 3)]), ("iij,jk->ik", [(3, 3, 4), (4, 2)]),
        ("ij,jk,kl,l->i", [(3, 4), (4, 5), (5, 6), (6,)]),
        ("...a,ab,...b", [(2, 3, 4), (4, 5), (3, 5)]),
    ],
)  # fmt: skip
def test_einsum(device, subscripts, shapes):
    arrays = [whole(shape, seed=k) for k, shape in enumerate(shapes)]
    check(xp.einsum(subscripts, *map(xp.asarray, arrays)), np.einsum(subscripts, *arrays))


def test_einsum_takes_numpys_other_arguments(device):
    a = whole((4, 4), "int8")
    x, out = xp.asarray(a), xp.zeros(4)
    check(xp.einsum(x, [0, 1], x, [1, ...], [..., 0]), (a @ a).T)
    check(xp.einsum("ij->i", x, dtype="float32"), a.sum(1, "float32"))
    path = ["einsum_path", (1, 2), (0, 1)]
    assert xp.einsum("ij,jk,ki->i", x, x, x, optimize=path, out=out) is out
    assert_allclose(np.asarray(out), np.diag(a @ a @ a))
    with pytest.raises(TypeError, match="cannot cast"):
        xp.einsum("i", out, dtype="int8")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x @ x, r"matmul: shapes \(2, 3\) and \(2, 3\) do not align"),
        (lambda x: x @ x[0, 0], "matmul: .* scalar"),
        (lambda x: xp.ones((2, 1, 2)) @ xp.ones((3, 2, 1)), "matmul: .* not be broadcast"),
        (lambda x: x[0].mT, "matrix_transpose"),
        (lambda x: xp.vecdot(x, x[:, :1]), "vecdot: .* differ"),
        (lambda x: xp.tensordot(x, x, axes=1), "tensordot: .* do not match"),
        (lambda x: xp.tensordot(x, x, axes=3), "tensordot"),
        (lambda x: xp.einsum("ii", x), "einsum: shapes"),
        (lambda x: xp.einsum("ij,jk", x, x), "einsum: shapes"),
        (lambda x: xp.einsum("i", x), "einsum: 'i' does not fit 2 axes"),
        (lambda x: xp.einsum("ij->k", x), "einsum: each label"),
        (lambda x: xp.einsum("i1", x), "einsum: .* only letters"),
        (lambda x: xp.einsum("ij,ij", x), "einsum: .* 2 operands"),
    ],
)
def test_bad_shapes_raise_at_the_call(device, call, message):
    with pytest.raises(ValueError, match=message):
        call(xp.ones((2, 3)))
