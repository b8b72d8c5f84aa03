"""The real driver module and NVRTC, as far as they go without a GPU."""

import ast
import ctypes
import importlib.util
import struct
import types
from pathlib import Path

import pytest

from tenferro_xp._backends.cuda import compiler
from tenferro_xp._core.errors import BackendFailure
from tests.emulator import driver as emulated

PATH = Path(compiler.__file__).with_name("driver.py")

SOURCE = """
#include "prelude.cuh"
#include "shared.cuh"
extern "C" __global__ void kernel(f32* x) { *x = *x * x[1] + *dynamic_shared<f32>(); }
"""


@pytest.fixture(scope="module")
def driver():
    """A copy of the real module, whether or not the emulator has taken its name."""
    pytest.importorskip("cupy")
    spec = importlib.util.spec_from_file_location("real_driver", PATH)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def nvrtc():
    pytest.importorskip("cuda.bindings")
    try:
        compiler.nvrtc.identity()
    except RuntimeError:
        pytest.skip("NVRTC is not installed")


def test_every_cupy_name_exists(driver):
    roots = {name for name, x in vars(driver).items() if isinstance(x, types.ModuleType)}
    nodes = [x for x in ast.walk(ast.parse(PATH.read_text())) if isinstance(x, ast.Attribute)]
    names = {text for text in map(ast.unparse, nodes) if text.split(".")[0] in roots}
    assert {"cu.launchKernel", "thrust.argsort", "cupy.cuda.using_allocator"} <= names
    for name in names:
        if "(" not in name:
            eval(name, vars(driver))
    cupy = driver.cupy
    members = {
        driver.memory.SingleDeviceMemoryPool: "malloc used_bytes free_bytes free_all_blocks",
        driver.memory.MemoryPointer: "ptr",
        driver.cudart.PointerAttributes: "type device",
        cupy.cuda.Module: "load get_function",
        cupy.cuda.Function: "ptr",
        cupy.cuda.Stream: "use",
    }
    for owner, wanted in members.items():
        assert set(wanted.split()) <= set(dir(owner))
    assert driver.cudart.CUDARuntimeError(101).status == 101


def test_the_emulator_has_every_name_of_the_driver():
    tree = ast.parse(PATH.read_text())
    names = [x.name for x in tree.body if isinstance(x, ast.FunctionDef | ast.ClassDef)]
    names += [x.target.id for x in tree.body if isinstance(x, ast.AnnAssign)]
    assert {name for name in names if name[0] != "_"} <= set(dir(emulated))


def test_a_launch_points_at_the_packed_parameter(driver, monkeypatch):
    def launch(*args):
        *configuration, parameters, extra = args
        first = ctypes.c_void_p.from_address(parameters).value
        return configuration, struct.unpack("Pi", ctypes.string_at(first, 12)), extra

    monkeypatch.setattr(driver, "cu", types.SimpleNamespace(launchKernel=launch))
    function = object.__new__(driver.Function)
    function._handle, function._shared = 77, 0
    memory, start = function.bind(5, 128, 0, 0xABC, 12)
    struct.pack_into("Pi", memory, 0, 1 << 40, -3)
    del memory
    assert start() == ([77, 5, 1, 1, 128, 1, 1, 0, 0xABC], (1 << 40, -3), 0)


def test_nvrtc_makes_a_cubin(nvrtc):
    assert compiler.compile_cubin(SOURCE, 75).startswith(b"\x7fELF")


def test_a_gpu_newer_than_nvrtc_gets_ptx_without_contraction_or_flushing(nvrtc):
    ptx = compiler.compile_cubin(SOURCE, 990)
    assert ptx.endswith(b"\0")
    assert b"mul.rn.f32" in ptx
    assert b"fma." not in ptx
    assert b".ftz" not in ptx


def test_a_compile_error_shows_the_log(nvrtc):
    with pytest.raises(BackendFailure, match='"missing" is undefined'):
        compiler.compile_cubin(SOURCE.replace("x[1]", "missing"), 75)
