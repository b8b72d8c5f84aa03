"""Machines on which the GPU is missing, hidden or unusable."""

import ctypes
import importlib.util
import sys
import types

import pytest

import tenferro_xp as xp
from tenferro_xp._backends.cuda import compiler, discovery


class FakeLibcuda:
    def __init__(self, version=13000, status=0, capability=(9, 0)):
        self.version, self.status = version, status
        self.attributes = {75: capability[0], 76: capability[1], 16: 132}

    def cuInit(self, flags):
        return self.status

    def cuDriverGetVersion(self, out):
        out._obj.value = self.version

    def cuGetErrorString(self, status, out):
        out._obj.value = b"unsupported display driver"

    def cuDeviceGetCount(self, out):
        out._obj.value = 1

    def cuDeviceGet(self, out, ordinal):
        out._obj.value = ordinal

    def cuDeviceGetName(self, out, size, device):
        out.value = b"Some GPU"

    def cuDeviceTotalMem_v2(self, out, device):
        out._obj.value = 80 << 30

    def cuDeviceGetAttribute(self, out, code, device):
        out._obj.value = self.attributes[code]


@pytest.fixture
def machine(monkeypatch):
    """Return a fresh discovery module, on a machine with the given driver library and CuPy."""

    def make(library, cupy=("14.2.0", 13), nvrtc=(13, 0)):
        def load(name):
            if library is None:
                raise OSError(f"{name}: cannot open shared object file")
            return library

        def version():
            if nvrtc is None:
                raise RuntimeError("libnvrtc.so.13 not found")
            return nvrtc

        spec = importlib.util.find_spec(discovery.__name__)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        module.ctypes = types.SimpleNamespace(**vars(ctypes) | {"CDLL": load})
        driver = cupy and types.SimpleNamespace(VERSION=cupy[0], CUDA_MAJOR=cupy[1])
        monkeypatch.setitem(sys.modules, f"{discovery.__package__}.driver", driver)
        toolchain = types.SimpleNamespace(version=version, identity=str)
        monkeypatch.setattr(compiler, "toolchain", toolchain)
        return module

    return make


def test_a_working_gpu_is_counted_and_described(machine):
    found = machine(FakeLibcuda())
    assert found.usable_count(warn=True) == 1
    assert found.require(0) == ("Some GPU", 90, 132, 80 << 30)
    assert "Some GPU, 80 GiB" in found.report()[0]


def test_no_driver_is_quiet_until_a_gpu_is_asked_for(machine):
    found = machine(None)
    assert found.usable_count(warn=True) == 0
    assert "pip install" in found.report()[-1]
    with pytest.raises(xp.BackendFailure, match="cuda:0: no NVIDIA driver"):
        found.require(0)


def test_hidden_gpus_are_quiet_and_the_error_names_the_variable(machine, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    found = machine(FakeLibcuda(status=100))
    assert found.usable_count(warn=True) == 0
    with pytest.raises(xp.BackendFailure, match="CUDA_VISIBLE_DEVICES is ''"):
        found.require(0)


@pytest.mark.parametrize(
    ("library", "software", "cure"),
    [
        (FakeLibcuda(), {"cupy": None}, r"cannot be imported.*tenferro_xp\[cuda13\]"),
        (FakeLibcuda(12040), {"cupy": None}, r"cannot be imported.*tenferro_xp\[cuda12\]"),
        (FakeLibcuda(), {"cupy": ("13.6.0", 13)}, "CuPy 13.6.0 is too old"),
        (FakeLibcuda(12080), {}, r"up to 12.8.*release 580.*tenferro_xp\[cuda12\]"),
        (FakeLibcuda(11080), {}, "up to 11.8.*release 525"),
        (FakeLibcuda(), {"nvrtc": None}, "NVRTC cannot be loaded.*pip install"),
        (FakeLibcuda(), {"nvrtc": (12, 1)}, "NVRTC 12.1 is too old"),
        (FakeLibcuda(status=803), {}, "803, unsupported display driver.*nvidia-smi"),
        (FakeLibcuda(capability=(6, 1)), {}, "compute capability 6.1"),
    ],
)
def test_an_unusable_gpu_gets_one_warning_with_the_cure(machine, library, software, cure):
    found = machine(library, **software)
    assert found.usable_count() == 0
    with pytest.warns(RuntimeWarning, match=cure) as caught:
        assert found.usable_count(warn=True) == 0
    assert len(caught) == 1
    assert found.obstacle() in found.report()[-1]
    with pytest.raises(xp.BackendFailure, match=cure):
        found.require(0)


def test_the_report_says_how_to_get_a_missing_library(machine, monkeypatch):
    def load(name):
        if name == "cufft":
            raise RuntimeError(name)
        return types.SimpleNamespace(abs_path=f"/lib/{name}.so")

    pathfinder = types.SimpleNamespace(load_nvidia_dynamic_lib=load)
    monkeypatch.setitem(sys.modules, "cuda.pathfinder", pathfinder)
    lines = machine(FakeLibcuda()).report()
    assert "cuBLAS: /lib/cublas.so" in lines
    assert any(x.startswith("cuFFT: missing") and "pip install" in x for x in lines)
