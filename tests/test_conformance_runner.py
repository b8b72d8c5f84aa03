import subprocess
import sys
from pathlib import Path

import pytest

CONFTEST = """
def pytest_addoption(parser):
    parser.addoption("--max-examples")
    parser.addoption("--disable-deadline", action="store_true")
"""
GOOD = """
import os, pytest
def test_options(pytestconfig):
    assert (os.environ["TENFERRO_DEVICE"], pytestconfig.option.max_examples) == ("cpu", "7")
def test_skipped():
    pytest.skip()
"""


def conformance(*arguments):
    command = [sys.executable, "-m", "conformance", *map(str, arguments)]
    return subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("message", "status", "last_line"),
    [
        ("can_cast(complex64, float64)", 0, "known, 1 failed"),
        ("can_cast(int8, int16)", 1, "FAILED array_api_tests.test_types::test_can_cast"),
    ],
)
def test_only_a_known_failure_leaves_the_exit_code_0(tmp_path, message, status, last_line):
    (tmp_path / "array-api" / "src").mkdir(parents=True)
    (tests := tmp_path / "array_api_tests").mkdir()
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tests / "test_good.py").write_text(GOOD)
    (tests / "test_types.py").write_text(f"def test_can_cast():\n    assert False, {message!r}")
    done = conformance("array-api", tmp_path, "--device", "cpu", "--examples", 7, "-n", 1)
    *_, good, types, total, last = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert (good, types, total) == ("good 1 0 1", "types 0 1 0", "total 1 1 1")
    assert last.startswith(last_line)
    assert done.returncode == status


def test_a_wrong_path_is_named(tmp_path):
    done = conformance("array-api", tmp_path)
    assert done.returncode == 1
    assert f"{tmp_path} is not a checkout" in done.stderr
