"""Measuring errors against mpmath, and reading the bounds that the manual promises."""

import re
from pathlib import Path

import mpmath
import numpy as np

import tenferro_xp as xp

DOCS = Path(__file__).parents[1] / "docs"


def documented_bounds(page):
    """Map each name in the first cell of a table row to the numbers in the cells after it."""
    bounds = {}
    for names, cells in re.findall(r"^\| (`[^|]*)\|(.*)$", (DOCS / page).read_text(), re.M):
        numbers = [float(x) for x in cells.split("|") if re.fullmatch(r" [\d.e-]+ ", x)]
        bounds.update(dict.fromkeys(re.findall("`(.*?)`", names) if numbers else (), numbers))
    return bounds


def exactly(function, *operands):
    """Return the values of an mpmath function, to far more digits than float64 holds."""
    with mpmath.workdps(40):
        points = zip(*[x.tolist() for x in operands], strict=True)
        return [function(*map(mpmath.mpmathify, point)) for point in points]


def ulps(got, exact, least=0):
    """Return each error in units of the last place of the exact magnitude, or of ``least``."""
    info, errors = np.finfo(got.dtype), []
    for value, want in zip(got.tolist(), exact, strict=True):
        size = max(abs(want), least, float(info.tiny))
        if size > float(info.max):
            errors.append(0 if abs(value) >= float(info.max) else np.inf)
        else:
            errors.append(float(abs(value - want) / mpmath.ldexp(1, mpmath.frexp(size)[1] - 1)))
            errors[-1] /= float(info.eps)
    return np.nan_to_num(errors, nan=np.inf)


def together(results):
    """Read a dictionary of arrays, computed in few kernels since each compilation is slow."""
    xp.evaluate(*results.values())
    return {name: np.asarray(x) for name, x in results.items()}
