"""NVRTC, called directly: CuPy's own compiler flushes float32 subnormals to zero."""

import functools
import os
from collections.abc import Mapping
from typing import Any

from tenferro_xp._core.errors import BackendFailure

OPTIONS = ("--std=c++17", "--fmad=false", "--minimal", "--device-as-default-execution-space")
OLDEST = (12, 4)  # The first with --minimal.


@functools.cache
def version() -> tuple[int, int]:
    major, minor = _call("nvrtcVersion")
    return major, minor


@functools.cache
def identity() -> str:
    """Return all that decides a binary, other than its source and its architecture."""
    from cuda.pathfinder import load_nvidia_dynamic_lib

    path = load_nvidia_dynamic_lib("nvrtc").abs_path
    # The version leaves out the patch level; the library's size stands in for it.
    return f"NVRTC {version()} {os.path.getsize(path) if path else 0} {OPTIONS}"


def build(source: str, headers: Mapping[str, str], arch: int) -> bytes:
    """Return a cubin; or, for a GPU newer than this NVRTC, PTX that the driver will finish."""
    (known,) = _call("nvrtcGetSupportedArchs")
    nearest = max((x for x in known if x <= arch), default=arch)
    target, kind = (f"sm_{arch}", "CUBIN") if nearest == arch else (f"compute_{nearest}", "PTX")
    options = [*OPTIONS, f"--gpu-architecture={target}"]
    if version() >= (12, 9):
        options.append("--no-cache")  # It would keep a second copy of what we keep.
    texts, names = [x.encode() for x in headers.values()], [x.encode() for x in headers]
    (program,) = _call(
        "nvrtcCreateProgram", source.encode(), b"kernel.cu", len(names), texts, names
    )
    try:
        try:
            _call("nvrtcCompileProgram", program, len(options), [x.encode() for x in options])
        except BackendFailure as error:
            log = _output(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
            raise BackendFailure("compile", f"{error.reason}\n{log}\n{source}") from None
        return _output(program, kind)
    finally:
        _call("nvrtcDestroyProgram", program)


def _output(program: object, kind: str) -> bytes:
    (size,) = _call(f"nvrtcGet{kind}Size", program)
    output = bytearray(size)
    _call(f"nvrtcGet{kind}", program, output)
    return bytes(output)


def _call(name: str, *args: Any) -> list[Any]:
    from cuda.bindings import nvrtc

    status, *results = getattr(nvrtc, name)(*args)
    if int(status):
        raise BackendFailure(name, status.name)
    return list(results)
