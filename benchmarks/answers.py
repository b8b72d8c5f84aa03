"""Digests of results, small enough to compare across processes and to keep in a file."""

import math
from typing import Any

import numpy as np

from benchmarks.case import Case
from benchmarks.inputs import HOST_ELEMENTS
from benchmarks.libraries import Library, parts

SAMPLES = 48
# Relative to the norm. Sums of millions of terms are taken in a different order by each library.
SINGLE_TOLERANCE, DOUBLE_TOLERANCE = 1e-3, 1e-8

Answer = list[dict[str, Any]]


def sample(xp: Any, array: Any) -> tuple[Any, Any]:
    """Evenly spaced elements ending at the last, and the mean magnitude of all."""
    flat = xp.reshape(array, (-1,))
    if not xp.isdtype(flat.dtype, ("real floating", "complex floating")):
        flat = xp.astype(flat, xp.float64)
    last = flat.shape[0] - 1
    stride = last // SAMPLES | 1  # Odd, so that it does not stay in one column.
    return flat[last % stride :: stride], xp.mean(xp.abs(flat))


def digest(library: Library, case: Case, results: Any) -> Answer:
    if case.comparable:
        results = case.comparable(library.xp, results)
    answer = []
    for part in parts(results):
        shape = [int(extent) for extent in getattr(part, "shape", ())]
        if not math.prod(shape):
            picked, mean = np.zeros(0), np.zeros(())
        elif isinstance(part, np.ndarray) or math.prod(shape) <= HOST_ELEMENTS:
            picked, mean = sample(np, library.download(part))
        else:
            picked, mean = map(library.download, library.helper(sample, static=1)(library.xp, part))
        single = picked.dtype in (np.float32, np.complex64)
        if np.iscomplexobj(picked):
            picked = np.concatenate([picked.real, picked.imag])
        tolerance = case.tolerance or (SINGLE_TOLERANCE if single else DOUBLE_TOLERANCE)
        answer.append(
            {"shape": shape, "values": picked.tolist(), "mean": float(mean), "tolerance": tolerance}
        )
    return answer


def agree(first: Answer, second: Answer) -> bool:
    """Whether two digests are of the same results. NaN agrees with nothing."""
    return len(first) == len(second) and all(map(parts_agree, first, second))


def parts_agree(first: dict[str, Any], second: dict[str, Any]) -> bool:
    if first["shape"] != second["shape"] or len(first["values"]) != len(second["values"]):
        return False
    tolerance = max(first["tolerance"], second["tolerance"])
    with np.errstate(all="ignore"):
        return all(
            are_close(np.ravel(first[field]), np.ravel(second[field]), tolerance)
            for field in ("values", "mean")
        )


def are_close(a: Any, b: Any, tolerance: float) -> bool:
    """By their norms, which are scaled so as not to overflow. Equal infinities agree."""
    rest = ~(np.isinf(a) & (a == b))
    scale = np.abs(b[rest]).max(initial=0) or 1
    a, b = a[rest] / scale, b[rest] / scale
    return bool(np.linalg.norm(a - b) <= tolerance * np.linalg.norm(b))
