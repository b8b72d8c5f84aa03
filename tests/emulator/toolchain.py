"""g++ in NVRTC's place: a kernel's binary is a shared library."""

import ctypes
import functools
import hashlib
import itertools
import subprocess
import tempfile
from pathlib import Path

from tenferro_xp._backends.cuda import cache, compiler
from tenferro_xp._core.errors import BackendFailure

HERE = Path(__file__).parent

KERNEL_OPTIONS = (
    *("-std=c++17", "-O0", "-w", "-nostdlib", "-nostdinc", "-fno-builtin", "-ffp-contract=off"),
    *("-fno-strict-aliasing", "-fsigned-char", "-fno-exceptions", "-fno-rtti", "-fno-gnu-unique"),
    *("-fno-threadsafe-statics", "-fno-stack-protector", "-fno-asynchronous-unwind-tables"),
    *("-Wl,-Bsymbolic", "-Werror=return-type"),
    "-fsanitize=alignment,shift-exponent,float-cast-overflow,integer-divide-by-zero,bounds",
)
MACHINE_OPTIONS = ("-std=c++17", "-O2", "-U_FORTIFY_SOURCE", "-fcf-protection=none")

ENTRY = """
extern "C" void emulated_entry(const void* p) { emulated::call(kernel, p); }
extern "C" size_t emulated_parameter_bytes() { return emulated::parameter_bytes(kernel); }
"""

_serial = itertools.count()


def version():
    return 13, 0


@functools.cache
def identity():
    return _digest(KERNEL_OPTIONS, ENTRY, *[path.read_text() for path in sorted(HERE.glob("*.h"))])


def build(source, headers, arch):
    arguments = ("-include", HERE / "cuda.h", "-I", compiler.KERNELS, "-x", "c++", "-", "-lgcc")
    return _compile(*KERNEL_OPTIONS, *arguments, source=source + ENTRY)


def load(binary, mode=ctypes.RTLD_LOCAL):
    """Calls keep the GIL, so one kernel runs at a time."""
    # The loader knows a library by its path, so no path may come twice.
    with tempfile.NamedTemporaryFile(suffix=f"-{next(_serial)}.so") as file:
        file.write(binary)
        file.flush()
        return ctypes.PyDLL(file.name, mode)


@functools.cache
def machine():
    """Return the library that runs grids, and in which kernels find what they call."""
    paths = sorted(HERE.glob("*.cpp"))
    key = _digest(MACHINE_OPTIONS, *[path.read_text() for path in paths])
    if not (binary := cache.load(key)):
        cache.store(key, binary := _compile(*MACHINE_OPTIONS, *paths))
    library = load(binary, ctypes.RTLD_GLOBAL)
    library.emulated_launch.restype = ctypes.c_char_p
    library.emulated_launch.argtypes = [ctypes.c_void_p] * 2 + [ctypes.c_uint] * 3
    return library


def _digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _compile(*arguments, source=""):
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "library.so")
        command = ["g++", "-shared", "-fPIC", "-pipe", "-s", "-o", output, *arguments]
        done = subprocess.run(command, input=source, text=True, capture_output=True)
        if done.returncode:
            raise BackendFailure("compile", f"{done.stderr[:4000]}\n{source}")
        return output.read_bytes()
