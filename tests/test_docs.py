"""The manual's examples run, and its reference and navigation are complete.

A page's python blocks run in order, as one script. A comment on the line above a block may say:

    <!-- needs: cuda -->         without a GPU, run this page on the emulator and not the CPU device
    <!-- needs: hardware -->     skip the block without a real GPU
    <!-- needs: torch, cupy -->  skip it unless these are installed
    <!-- fragment -->            it is not a program
"""

import importlib.util
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import tenferro_xp as xp
from tests import emulator

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(
    r"(?:<!-- (?P<mark>fragment|needs: [^>\n]*) -->\s*)?^(?P<indent> *)```python\n"
    r"(?P<code>.*?)^(?P=indent)```",
    re.MULTILINE | re.DOTALL,
)
PAGES = [
    path
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(path.read_text())
]


def can_run(mark):
    needs = mark.removeprefix("needs:").replace(",", " ").split() if mark else []
    met = {"fragment": False, "cuda": True, "hardware": not emulator.active}
    return all(met[need] if need in met else importlib.util.find_spec(need) for need in needs)


def script(page):
    """Return the blocks that can run here, each at the line that it has on the page."""
    code = ""
    for block in BLOCK.finditer(page):
        if can_run(block["mark"]):
            code += "\n" * (page.count("\n", 0, block.start("code")) - code.count("\n"))
            code += textwrap.dedent(block["code"])
    return code


def test_marks_choose_the_blocks_and_lines_keep_their_numbers():
    marks = ["", "<!-- fragment -->", "<!-- needs: numpy -->", "<!-- needs: cuda, absent_one -->"]
    page = "".join(f"{mark}\n```python\nx{k}\n```\n" for k, mark in enumerate(marks))
    assert script(page) == "\n\nx0\n" + "\n" * 7 + "x2\n"


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_examples_run(path, tmp_path):
    page, program = path.read_text(), tmp_path / "examples.py"
    program.write_text(script(page))
    command = [sys.executable, program]
    if emulator.active and re.search(r"<!-- needs:.*\bcuda\b", page):
        if emulator.unavailable():
            pytest.skip(emulator.unavailable())
        install = "import runpy, sys; from tests import emulator; emulator.install()"
        command[1:1] = "-c", f"{install}; runpy.run_path(sys.argv[1], run_name='__main__')"
    paths = filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths), "MPLBACKEND": "agg"}
    environment.pop("TENFERRO_FUSION", None)
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_manual_builds_with_every_public_name_in_its_reference(tmp_path):
    for name in ("mkdocs", "pygments", "mkdocstrings_handlers.python"):
        pytest.importorskip(name)
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    anchors = set(re.findall(r'id="([\w.]+)"', (tmp_path / "api/index.html").read_text()))
    public = {
        f"{module.__name__}.{name}"
        for module in (xp, xp.linalg, xp.fft, xp.special, xp.random, xp.cuda)
        for name in module.__all__
        if callable(getattr(module, name))
    }
    assert public - anchors == {"tenferro_xp.linalg.LinAlgError"}  # NumPy's.
