"""The fft extension against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tenferro_xp as xp
from tenferro_xp._api import fourier
from tenferro_xp._backends.cuda.linalg import cufft
from tests.test_linalg import close, noise

REAL_INPUT = ("rfft", "ihfft", "rfftn")


def check(name, a, x=None, **options):
    x = xp.asarray(a, copy=True) if x is None else x
    close(getattr(xp.fft, name)(x, **options), getattr(np.fft, name)(a, **options))
    assert_array_equal(np.asarray(x), a)


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_one_axis(device, name):
    a = noise((5, 6, 7), "float64" if name in REAL_INPUT else "complex128")
    for axis in range(3):
        for n in (None, 1, 2, 3, 16):
            check(name, a, n=n, axis=axis)
    for norm in ("ortho", "forward"):
        check(name, a.astype(a.dtype.char.replace("d", "f").replace("D", "F")), norm=norm)


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
def test_several_axes(device, name):
    a = noise((3, 4, 5, 8), "float64" if name in REAL_INPUT else "complex128")
    for axes in [None, (0, 1), (1, 0), (1, 2), (3, 0), (1, 2, 3), (2, 3, 0, 1)]:
        check(name, a, axes=axes)
    for s in [(2, 9), (1, 4), (4, 1), (1, 1), (-1, 3)]:
        check(name, a, s=s, axes=(0, 2), norm="ortho")


@pytest.mark.parametrize("name", ["fftn", "rfftn", "irfftn"])
def test_any_strides(device, name):
    a = noise((6, 8), "float32" if name in REAL_INPUT else "complex64")
    x = xp.asarray(a)
    for pick in (lambda v: v.T, lambda v: v[::-1, ::2], lambda v: v[1, 1:], lambda v: v[:1]):
        check(name, pick(a), pick(x))
        check(name, pick(a), pick(x), axes=(-1,))


@pytest.mark.parametrize("n", [64, 1000, 4096, 1009 * 2])
def test_real_inverse_ignores_what_cannot_be_hermitian(device, n):
    check("irfft", noise((3, n // 2 + 1), "complex64"))
    check("irfftn", noise((8, n // 2 + 1), "complex128"))


@pytest.mark.parametrize("name", ["fftn", "ifftn"])
@pytest.mark.parametrize("mirrored", [False, True])
def test_real_input_to_complex_transforms(device, monkeypatch, name, mirrored):
    monkeypatch.setattr(fourier, "MIN_MIRRORED", 0 if mirrored else 1 << 30)
    for axes in [(2,), (1,), (2, 0), (0, 1, 2)]:
        check(name, noise((3, 4, 5)), axes=axes)
    check(name, np.arange(6))


@pytest.mark.real_gpu
def test_long_axes_and_batches(gpu):
    a = noise((70_001, 6), "float32")
    for axis in (0, 1):
        check("fft", a, axis=axis)
        check("rfft", a, axis=axis)
        check("irfft", a + 1j, axis=axis)


def test_empty_batches_and_padded_empty_axes(device):
    check("rfft", np.ones((0, 4)))
    check("fft", np.ones((2, 0)), n=3)


def test_frequencies_and_shifts(device):
    for n in (1, 4, 5):
        close(xp.fft.fftfreq(n, d=0.3), np.fft.fftfreq(n, 0.3))
        close(xp.fft.rfftfreq(n, dtype=xp.float32), np.fft.rfftfreq(n).astype("float32"))
    for axes in (None, 0, (-1,)):
        check("fftshift", noise((4, 5)), axes=axes)
        check("ifftshift", noise((4, 5)), axes=axes)


def test_one_plan_serves_leading_or_trailing_axes(gpu, always_fuse):
    x = xp.asarray(noise((4, 6, 32), "complex64"))
    for view, axes in [(x, None), (x, (0, 1)), (x, (0,)), (x.mT, (1, 2))]:
        with xp.profile() as run:
            xp.evaluate(xp.fft.fftn(view, axes=axes))
        assert len(run.kernels) == 1


@pytest.mark.emulated
def test_plans_are_bounded_and_released(gpu):
    from tests.emulator import vendor

    runtime = gpu._backend.runtime
    runtime.release_cache()
    others, x = len(vendor.plans), xp.asarray(noise((200,), "complex64"))
    for n in range(2, cufft.MAX_PLANS + 10):
        xp.evaluate(xp.fft.fft(x[:n]))
    assert len(vendor.plans) == others + cufft.MAX_PLANS
    runtime.release_cache()
    assert len(vendor.plans) == others


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.fft.fft(x, n=0), ValueError, "fft: n must be at least 1"),
        (lambda x: xp.fft.fft(x[:, :0]), ValueError, "fft: cannot transform 0 points"),
        (lambda x: xp.fft.irfft(x[:, :1]), ValueError, "irfft: cannot transform 0 points"),
        (lambda x: xp.fft.ifft(x, axis=2), IndexError, "ifft"),
        (lambda x: xp.fft.hfft(x, norm="none"), ValueError, "hfft: norm"),
        (lambda x: xp.fft.rfft(x * 1j), TypeError, "rfft: not defined for complex128"),
        (lambda x: xp.fft.fftn(x, s=(2,), axes=(0, 1)), ValueError, "fftn: .* differ"),
        (lambda x: xp.fft.fftfreq(4, dtype=xp.int32), ValueError, "fftfreq: dtype"),
    ],
)
def test_bad_arguments(device, call, error, message):
    with pytest.raises(error, match=message):
        call(xp.ones((2, 3)))
