"""The benchmarks' own cases, at tiny sizes, give NumPy's answers; and the harness tells if not."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tenferro_xp as xp
from benchmarks import answers, publish, report
from benchmarks.case import Setup
from benchmarks.inputs import HOST_ELEMENTS, Draw
from benchmarks.libraries import OURS, Library, Tenferro, parts
from benchmarks.measure import Trial, cases_of
from benchmarks.operations import FUNCTIONS


def tiny(suite, seed=0):
    return cases_of(Setup(suite, seed, "cpu", smoke=True))


CASES = [case for case in tiny("programs").values() if case.size == "small"]
CASES += tiny("sweep").values()


def results_of(case, library):
    results = Trial(case, Draw(library, seed=0)).call()[1]
    if case.comparable:
        results = case.comparable(library.xp, results)
    return [np.asarray(part) for part in parts(results)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.key)
def test_case_gives_numpys_answer(case):
    reference = Library("cpu")
    reference.xp = pytest.importorskip("array_api_compat.numpy")
    with xp.default_device("cpu"):
        ours = results_of(case, Tenferro("cpu"))
    for actual, expected in zip(ours, results_of(case, reference), strict=True):
        assert actual.shape == expected.shape
        assert np.isfinite(expected).all()
        tolerance = 1e-4 if actual.dtype in (np.float32, np.complex64) else 1e-9
        scale = np.abs(expected.astype(complex)).max(initial=0)
        assert_allclose(actual, expected, rtol=0, atol=tolerance * scale)


def test_sweep_has_every_function_of_the_standard_that_computes():
    strict = pytest.importorskip("array_api_strict")
    names = {name for name in strict.__all__ if type(getattr(strict, name)) is type(tiny)}
    moves_no_data = {"broadcast_shapes", "can_cast", "finfo", "iinfo", "isdtype", "result_type"}
    missing = names - set(FUNCTIONS) - moves_no_data - {"from_dlpack"}
    assert not {name for name in missing if "strict" not in name and name[0] != "_"}


def test_sweep_shapes_follow_the_seed():
    assert len(tiny("sweep", 1).keys() & tiny("sweep", 2).keys()) < len(tiny("sweep", 1)) / 10


@pytest.mark.parametrize("dtype", ["float32", "complex128", "uint8", "bool"])
def test_inputs_made_on_the_device_are_numpys(device, dtype):
    arguments = (HOST_ELEMENTS + 1, dtype, 0, 0.5 if dtype == "bool" else 200)
    ours = Draw(Tenferro(str(device).partition(":")[0]), seed=3)(*arguments)
    assert_allclose(np.asarray(ours), Draw(Library("cpu"), seed=3)(*arguments))


@pytest.mark.parametrize(
    "fault", [np.flip, np.atleast_2d, lambda x: x * 1.001, lambda x: x * np.nan]
)
def test_wrong_answers_are_told(fault):
    def digest(x):
        return answers.digest(Library("cpu"), CASES[0], x)

    x = np.linspace(0, 1, 5000)
    assert answers.agree(digest(x + 1e-13), digest(x))
    assert not answers.agree(digest(fault(x)), digest(x))


def test_a_time_counts_only_if_some_peer_agrees():
    def row(*agreements):
        peers = {"cupy": {"seconds": 6}, "torch": {"seconds": 4}, "jax": {"error": "failed"}}
        for timing, agrees in zip(peers.values(), agreements, strict=False):
            timing["agrees"] = agrees
        return {"libraries": {OURS: {"seconds": 2}, **peers}}

    assert report.ratio(row(True, False)) == 2
    assert report.ratio(row(False, False)) is None


def test_command_runs_reruns_and_publishes(tmp_path, capsys):
    def run(*options):
        command = [sys.executable, "-m", "benchmarks", "programs", "--smoke", "--only", "softmax"]
        root = Path(__file__).parents[1]
        subprocess.run([*command, *map(str, options)], cwd=root, check=True, capture_output=True)

    first, second, chart = tmp_path / "first.json", tmp_path / "second.json", tmp_path / "chart.svg"
    run("--libraries", "numpy", "--json", first)
    run("--peers-from", first, "--json", second)
    for row in json.loads(second.read_text())["rows"]:
        assert row["libraries"]["numpy"]["earlier"]
        assert row["libraries"]["numpy"]["agrees"]
    publish.main(second, chart)
    assert "earlier run" in capsys.readouterr().out
    assert "softmax" in [element.text for element in ElementTree.parse(chart).iter()]
