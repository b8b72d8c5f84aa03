import inspect
import subprocess
import sys

import array_api_compat as compat
import array_api_strict as strict
import numpy as np
import pytest

import tenferro_xp as xp
from tests.compare import same

NOT_STANDARD = ("array_api_strict", "ArrayAPIStrict", "Device", "__version__")
STANDARD = [name for name in strict.__all__ if not any(word in name for word in NOT_STANDARD)]
FUNCTIONS = [name for name in STANDARD if inspect.isfunction(getattr(strict, name))]
DTYPES = list(strict.__array_namespace_info__().dtypes())


def test_every_standard_name_is_exported():
    assert len(STANDARD) > 150
    assert set(STANDARD) <= set(xp.__all__)
    assert all(hasattr(xp, name) for name in xp.__all__)
    assert xp.__array_api_version__ == "2025.12"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_signature_is_the_standards(name):
    ours, theirs = (inspect.signature(getattr(ns, name)).parameters for ns in (xp, strict))
    assert [(p.name, p.kind) for p in ours.values() if p.kind is not p.POSITIONAL_ONLY] == [
        (p.name, p.kind) for p in theirs.values() if p.kind is not p.POSITIONAL_ONLY
    ]
    assert len(ours) == len(theirs)
    assert getattr(xp, name).__doc__


def test_import_starts_nothing():
    code = (
        "import sys; before = {*sys.modules}; import tenferro_xp; print(*{*sys.modules} - before)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = ("cupy", "cuda", "scipy", "tenferro_xp._backends.cuda")
    assert "tenferro_xp" in loaded
    assert [name for name in loaded if name.startswith(heavy)] == []


def test_array_namespace_accepts_earlier_revisions():
    x = xp.zeros(1, device="cpu")
    assert x.__array_namespace__() is x.__array_namespace__(api_version="2022.12") is xp
    with pytest.raises(ValueError, match=r"2020\.10"):
        x.__array_namespace__(api_version="2020.10")


def test_inspection(device):
    info = xp.__array_namespace_info__()
    assert info.default_device() == device
    assert device in info.devices()
    assert set(info.dtypes()) == set(DTYPES)
    assert info.dtypes(kind=("bool", "complex floating")) == {
        name: np.dtype(name) for name in ("bool", "complex64", "complex128")
    }
    assert info.default_dtypes(device=device)["indexing"] == xp.argmax(xp.ones(2)).dtype
    assert xp.zeros((1,) * info.capabilities()["max dimensions"]).ndim == 64
    with pytest.raises(ValueError, match="kind 'float'"):
        info.dtypes(kind="float")


def test_array_api_compat_helpers(device):
    x = xp.ones((2, 3)).T * 2
    assert compat.array_namespace(x, 1.0, None) is xp
    assert (compat.device(x), compat.size(x)) == (device, 6)
    assert compat.is_array_api_obj(x)
    assert compat.is_writeable_array(x)
    assert not compat.is_lazy_array(x)
    moved = compat.to_device(x, "cpu")
    assert moved.device == xp.Device("cpu")
    same(moved, np.full((3, 2), 2.0))


@pytest.mark.parametrize("first", DTYPES)
def test_promotion_is_numpys(first):
    a = np.dtype(first)
    for b in map(np.dtype, DTYPES):
        assert xp.result_type(a, b) == np.result_type(a, b)
        assert xp.can_cast(a, b) == np.can_cast(a, b)
    for scalar in (True, 1, 1.0, 1j, np.float64(1)):
        assert xp.result_type(xp.zeros(1, dtype=a, device="cpu"), scalar) == np.result_type(
            a, scalar
        )
    for kind in ("bool", "integral", "unsigned integer", "numeric", ("real floating", np.int8)):
        assert xp.isdtype(a, kind) == np.isdtype(a, kind)


def test_limits_are_python_scalars():
    single = xp.finfo(xp.complex64)
    assert (single.bits, single.eps, single.dtype) == (32, 2.0**-23, xp.float32)
    assert type(single.max) is type(single.smallest_normal) is float
    assert xp.iinfo(xp.zeros(1, dtype=xp.uint64, device="cpu")).max == 2**64 - 1
    for function, dtype in ((xp.finfo, xp.int8), (xp.iinfo, xp.bool)):
        with pytest.raises(ValueError, match=f"{function.__name__}: {dtype} is not"):
            function(dtype)
