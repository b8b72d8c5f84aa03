"""The notebooks under docs/ run, and the magics time what `%timeit` misses."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import tenferro_xp as xp

pytest.importorskip("IPython")

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(ROOT.glob("docs/notebooks/*.ipynb"))


def code_cells(path):
    return [cell for cell in json.loads(path.read_text())["cells"] if cell["cell_type"] == "code"]


def new_shell():
    return InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))


def run_notebook(path):
    """Do what a kernel does. IPython only prints an error in a display, so draw each again."""
    shell = new_shell()
    shell.enable_gui = lambda gui=None: None  # Inline figures need no event loop.
    for cell in code_cells(path):
        outcome = shell.run_cell("".join(cell["source"]), store_history=True)
        outcome.raise_error()
        if hasattr(outcome.result, "_repr_html_"):
            assert outcome.result._repr_html_() and repr(outcome.result)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_on_the_cpu_device(path, tmp_path):
    for name in ("matplotlib", "pandas", "sklearn"):
        pytest.importorskip(name)
    assert not any(cell["outputs"] or cell["execution_count"] for cell in code_cells(path))
    environment = {
        **os.environ,
        "TENFERRO_DEVICE": "cpu",
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "IPYTHONDIR": str(tmp_path),
    }
    command = [sys.executable, "-m", __name__, path]  # SciPy must not have been imported yet.
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Warning" not in done.stderr
    assert "<Figure" in done.stdout


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # A shell replaces it.
    shell = new_shell()
    shell.run_line_magic("load_ext", "tenferro_xp")
    shell.run_cell("import tenferro_xp as xp")
    yield shell
    shell.reset()
    InteractiveShell.clear_instance()


def run(shell, cell):
    with capture_output(display=False):
        outcome = shell.run_cell(cell, store_history=True)
    outcome.raise_error()
    return outcome.result


def launches(profile, operation):
    return sum(operation in kernel.name.split("+") for kernel in profile.kernels)


@pytest.mark.parametrize(
    "magic",
    [
        "%xp_timeit -n 4 xp.sin(x) + 1",
        "%xp_timeit -n4 {'deep': [xp.sin(x) + 1]}",
        "%xp_timeit -n 4 y = xp.sin(x) + 1",
        "%xp_timeit -n 4 x = xp.sin(x) + 1",
        "%xp_timeit -n 4 x += xp.sin(x)",
        "%%xp_timeit -n 4\nif True:\n    xp.sin(x) + 1\nlen('done')",
    ],
)
def test_every_timed_run_is_computed_and_its_inputs_only_once(gpu, always_fuse, shell, magic):
    run(shell, "x = xp.cos(xp.arange(64.0))")
    with xp.profile() as whole:
        timing = run(shell, magic)
    assert len(timing.runs) == 4
    assert launches(timing.profile, "sin") == len(timing.profile.kernels) == 1
    assert launches(whole, "sin") > 4
    assert launches(whole, "cos") == 1
    assert "y" not in shell.user_ns
    assert "1 kernel, 0 compilations" in repr(timing)


def test_timeit_itself_launches_nothing(gpu, shell):
    run(shell, "x = xp.arange(64.0); xp.evaluate(x)")
    with xp.profile() as whole:
        run(shell, "%timeit -n 4 -r 1 xp.sin(x) + 1")
    assert whole.kernels == []


def test_every_timed_run_waits_for_the_device(gpu, shell, monkeypatch):
    waits = []
    monkeypatch.setattr(gpu._backend, "synchronize", lambda: waits.append(1))
    run(shell, "%xp_timeit -n 50 xp.arange(64.0)")
    assert len(waits) > 50


def test_a_profiled_cell_keeps_its_names_and_its_line_numbers(gpu, shell):
    profile = run(shell, "%%xp_profile\nx = xp.arange(64.0)\ntotal = float(xp.sum(x))\ny = x + 1")
    assert shell.user_ns["total"] == 63 * 32
    html = profile._repr_html_()
    assert "In[1], line 3" in html and "In[1], line 4" in html
    assert "total = float(xp.sum(x))" in html


@pytest.mark.parametrize("magic", ["%xp_timeit", "%xp_timeit -n 0 1", "%%xp_profile -r 3\n1"])
def test_a_misused_magic_says_so(shell, magic):
    with pytest.raises(UsageError, match="xp_"):
        run(shell, magic)


if __name__ == "__main__":
    run_notebook(Path(sys.argv[1]))
