"""``python -m tenferro_xp``: say what was found, then run a few programs and check them."""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import tenferro_xp as xp
from tenferro_xp._backends.cuda import discovery

REPEATS = 5


def black_scholes(xp: Any, spot: Any, strike: Any) -> Any:
    def normal_cdf(d: Any) -> Any:
        k = 1 / (1 + 0.2316419 * xp.abs(d))
        series = 1.781477937 + k * (-1.821255978 + k * 1.330274429)
        series = k * (0.31938153 + k * (-0.356563782 + k * series))
        tail = 0.3989422804014327 * xp.exp(-0.5 * d * d) * series
        return xp.where(d > 0, 1 - tail, tail)

    rate, volatility = 0.02, 0.3
    d1 = (xp.log(spot / strike) + rate + 0.5 * volatility**2) / volatility
    return spot * normal_cdf(d1) - strike * 2.718281828459045**-rate * normal_cdf(d1 - volatility)


def softmax(xp: Any, scores: Any, bias: Any) -> Any:
    scores = scores + bias
    weights = xp.exp(scores - xp.max(scores, axis=-1, keepdims=True))
    return weights / xp.sum(weights, axis=-1, keepdims=True)


def heat_equation(xp: Any, start: Any, source: Any) -> Any:
    u = start + source
    for _ in range(4):
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u


def correlations(xp: Any, a: Any, b: Any) -> Any:
    a, b = ((x - xp.mean(x, axis=0)) / xp.std(x, axis=0) for x in (a, b))
    return a.T @ b / a.shape[0]


def _milliseconds(run: Callable[[], object]) -> float:
    began = time.perf_counter()
    run()
    return 1000 * (time.perf_counter() - began)


def _check(program: Callable[..., Any], inputs: list[Any]) -> bool:
    """Print one row of the table, and return whether the result agrees with NumPy's."""
    arrays = [xp.asarray(x) for x in inputs]

    def run() -> None:
        xp.synchronize(program(xp, *arrays))

    first = _milliseconds(run)
    steady = statistics.median(_milliseconds(run) for _ in range(REPEATS))
    with xp.profile() as profile:
        run()
    expected = program(np, *inputs)
    numpy = _milliseconds(lambda: program(np, *inputs))
    agrees = np.allclose(np.asarray(program(xp, *arrays)), expected, rtol=1e-9, atol=1e-11)
    print(
        f"{program.__name__:<15}{len(profile.kernels):>8}{first:>11.1f}{steady:>11.3f}"
        f"{numpy:>11.1f}  {'agrees' if agrees else 'WRONG'}"
    )
    return agrees


def main() -> int:
    print(f"tenferro_xp {xp.__version__}, NumPy {np.__version__}", *discovery.report(), sep="\n")
    try:
        device = xp.zeros(()).device
        shape = (4096, 1024) if str(device) != "cpu" else (1024, 256)
        print(f"\nOn {device}, with float64 arrays of shape {shape}; times in ms:")
        print(f"{'program':<15}{'kernels':>8}{'first call':>11}{'then':>11}{'NumPy':>11}")
        inputs = list(np.random.default_rng(0).uniform(1, 2, (2, *shape)))
        programs = (black_scholes, softmax, heat_equation, correlations)
        wrong = [program for program in programs if not _check(program, inputs)]
    except xp.GpuError as error:
        print(error, file=sys.stderr)
        return 1
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
