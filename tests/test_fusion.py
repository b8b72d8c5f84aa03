"""What fuses, told by counting kernels and bytes. Every result is also checked against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenferro_xp as xp
from tenferro_xp._graph import evaluate, settings

pytestmark = pytest.mark.usefixtures("gpu", "always_fuse")

# Large enough for the planner to weigh bytes rather than launches.
ROWS, COLUMNS = 160, 512
N = ROWS * COLUMNS


def noise(*shape, dtype="float32", seed=0):
    return np.random.default_rng(seed).uniform(0.5, 1.5, shape).astype(dtype)


def run(program, *inputs, rtol=2e-4):
    """Return the kernels that a program launches, having checked its results."""
    arrays = [xp.asarray(x) for x in inputs]
    with xp.profile() as profile:
        results = program(xp, *arrays)
        results = results if isinstance(results, tuple) else (results,)
        xp.evaluate(*results)
    expected = program(np, *[x.copy() for x in inputs])
    for got, want in zip(
        results, expected if isinstance(expected, tuple) else [expected], strict=True
    ):
        assert_allclose(np.asarray(got), want, rtol=rtol, atol=rtol, strict=True)
    return profile.kernels


def moved(kernels):
    return sum(kernel.nbytes for kernel in kernels)


def black_scholes(xp, spot, strike, years):
    def normal_cdf(d):
        k = 1 / (1 + 0.2316419 * xp.abs(d))
        series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * -1.821255978)))
        tail = 0.3989422804014327 * xp.exp(-0.5 * d * d) * series
        return xp.where(d > 0, 1 - tail, tail)

    spread = 0.3 * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + 0.065 * years) / spread
    n1, n2, discounted = normal_cdf(d1), normal_cdf(d1 - spread), strike * xp.exp(-0.02 * years)
    return spot * n1 - discounted * n2, discounted * (1 - n2) - spot * (1 - n1)


def softmax(xp, x):
    weights = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return weights / xp.sum(weights, axis=-1, keepdims=True)


def layer_norm(xp, x):
    mean, variance = xp.mean(x, axis=-1, keepdims=True), xp.var(x, axis=-1, keepdims=True)
    return (x - mean) / xp.sqrt(variance + 1e-5)


def logsumexp(xp, x):
    top = xp.max(x, axis=-1, keepdims=True)
    return xp.log(xp.sum(xp.exp(x - top), axis=-1)) + top[:, 0]


def test_two_results_share_one_kernel():
    kernels = run(black_scholes, *[noise(N, dtype="float64", seed=k) for k in range(3)], rtol=1e-12)
    assert (len(kernels), moved(kernels)) == (1, 5 * 8 * N)


@pytest.mark.parametrize(("program", "written"), [(softmax, N), (layer_norm, N), (logsumexp, ROWS)])
def test_a_row_stays_on_chip(program, written):
    kernels = run(program, noise(ROWS, COLUMNS))
    assert (len(kernels), moved(kernels)) == (1, 4 * (N + written))


def test_a_scan_fuses_with_what_comes_before_and_after():
    def average_price(xp, returns):
        return xp.mean(xp.exp(xp.cumulative_sum(returns / 500, axis=1)), axis=1)

    kernels = run(average_price, noise(ROWS, COLUMNS))
    assert (len(kernels), moved(kernels)) == (1, 4 * (N + ROWS))


def test_a_small_product_fuses_with_its_neighbours():
    assert len(run(lambda xp, x, w: xp.tanh(x @ w + 1), noise(40, 30), noise(30, 20) / 30)) == 1


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_sibling_reductions_share_a_pass(axis):
    def summary(ns, x):
        return tuple(
            f(y, axis=axis) for f, y in [(ns.min, x), (ns.max, x), (ns.sum, x * x), (ns.argmax, x)]
        )

    kernels = run(summary, noise(ROWS, COLUMNS))
    assert len(kernels) == 1
    assert moved(kernels) < 1.05 * 4 * N


def test_broadcast_then_reduce_stores_no_intermediate():
    def nearest(xp, points, centers):
        return xp.argmin(xp.sum((points[:, None, :] - centers) ** 2, axis=-1), axis=1)

    kernels = run(nearest, noise(2000, 3), noise(50, 3, seed=1))
    assert len(kernels) == 1
    assert moved(kernels) <= 4 * (2000 * 3 + 50 * 3) + 8 * 2000


def test_steps_on_short_vectors_need_no_pass_in_between():
    def drag(xp, velocity):
        for _ in range(4):
            speed = xp.sqrt(xp.sum(velocity**2, axis=1, keepdims=True))
            velocity = velocity - 0.1 * speed * velocity
        return velocity

    kernels = run(drag, noise(N, 3))
    assert (len(kernels), moved(kernels)) == (1, 2 * 12 * N)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_stacked_state_is_advanced_in_one_pass(axis):
    def midpoint(xp, state):
        def slope(state):
            x, y, z = xp.unstack(state, axis=axis)
            return xp.stack([y - x, x * (2 - z) - y, x * y - z], axis=axis)

        return state + 0.1 * slope(state + 0.05 * slope(state))

    kernels = run(midpoint, noise(*np.roll([3, N], axis)))
    assert (len(kernels), moved(kernels)) == (1, 2 * 12 * N)


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("count", [2, 3, 8])
def test_stacking_pending_values_is_one_pass(axis, count):
    kernels = run(lambda xp, x: xp.stack([x * k for k in range(count)], axis=axis), noise(N))
    assert (len(kernels), moved(kernels)) == (1, 4 * N * (1 + count))


def test_all_pairs_forces_are_one_kernel():
    def forces(xp, x):
        apart = x[:, None, :] - x[None, :, :]
        return xp.sum(apart * ((xp.sum(apart * apart, axis=-1) + 0.1) ** -1.5)[..., None], axis=1)

    assert len(run(forces, noise(200, 3, dtype="float64"))) == 1


@pytest.mark.parametrize(
    "program",
    [
        lambda xp, x: x[2:, 1:-1] + x[:-2, 1:-1] - 2 * x[1:-1, 2:],
        lambda xp, x: xp.roll(x, 1, axis=0) + xp.roll(x, -3, axis=1) - x,
        lambda xp, x: xp.concat([x[:, :100] * 2, xp.exp(x[:, 100:])], axis=1) + 1,
        lambda xp, x: (
            xp.flip(x * 2, axis=1)[::-1] + xp.reshape(xp.arange(N, dtype=x.dtype), x.shape)
        ),
        lambda xp, x: xp.tril(x) + xp.eye(ROWS, COLUMNS, dtype=x.dtype),
        lambda xp, x: xp.reshape((x + 1).T, (-1,)) * 2,
    ],
)
def test_views_and_generated_values_are_index_arithmetic(program):
    kernels = run(program, noise(ROWS, COLUMNS))
    assert len(kernels) == 1
    assert moved(kernels) <= 2 * 4 * N


def test_writes_fuse():
    def program(xp, x):
        y = x * 2
        y += x
        y[y > 4] = 0
        y[1:-1, 1:] *= 3
        y -= 1
        return y

    kernels = run(program, noise(ROWS, COLUMNS))
    assert (len(kernels), moved(kernels)) == (1, 2 * 4 * N)


def test_filling_columns_one_by_one_is_one_pass():
    def program(xp, x):
        out = xp.empty((N, 4), dtype=x.dtype)
        for column in range(4):
            out[:, column] = x * column
        return out

    assert len(run(program, noise(N))) == 1


def test_a_product_under_a_short_sum_is_not_stored():
    def program(xp, x, w):
        return xp.sum((x @ w - w[0] @ w) ** 2, axis=1)

    assert moved(run(program, noise(N, 8), noise(8, 8), rtol=1e-2)) < 4 * 4 * 8 * N


def test_a_mask_that_is_used_again_is_not_counted_again():
    host = noise(3, 1000)
    x, chosen = xp.asarray(host), host[0] > 1
    mask = x[0] > 1
    with xp.profile() as profile:
        for row in (0, 1, 2, 0):
            x[row][mask] = x[row][mask] + 1
            host[row][chosen] += 1
    assert len(profile.host_reads) == 2
    mask[:] = False
    assert x[0][mask].size == 0
    assert_array_equal(np.asarray(x), host)


@pytest.mark.parametrize(("index", "kernels"), [([2, 0, 1, 3], 1), ([2, 0, 2, 3], 3)])
def test_an_index_that_is_used_again_is_known_to_repeat_or_not(index, kernels):
    x, values, places, host = (
        xp.zeros(4),
        xp.asarray([1.0, 2, 3, 4]),
        xp.asarray(index),
        np.zeros(4),
    )
    host[index] = [1, 2, 3, 4]
    for _ in range(3):
        with xp.profile() as profile:
            x[places] = values
    assert len(profile.kernels) == kernels
    assert_array_equal(np.asarray(x), host)


def test_a_stencil_step_is_at_most_one_pass():
    def relax(xp, u):
        for _ in range(6):
            u[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
        return u

    assert moved(run(relax, noise(ROWS, COLUMNS))) <= 6 * 2 * 4 * N


def test_an_update_reuses_its_buffer():
    x = xp.asarray(noise(N))
    before = x._storage.node.buffer.ptr
    x *= 2
    x += 1
    xp.evaluate(x)
    assert x._storage.node.buffer.ptr == before


def test_a_small_write_costs_what_it_writes():
    host = noise(N)
    x = xp.asarray(host)
    with xp.profile() as profile:
        first = x[0]
        x[0:2] = 5.0
        xp.evaluate(x, first)
    assert moved(profile.kernels) <= 16
    assert (float(first), float(x[0])) == (host[0], 5)


def test_reading_one_element_computes_one():
    y = xp.exp(xp.asarray(noise(ROWS, COLUMNS))).T + 1
    with xp.profile() as profile:
        float(xp.reshape(y, (-1,))[7])
    assert moved(profile.kernels) == 8


def test_equal_subexpressions_are_computed_once():
    def twice(xp, x):
        return (x * 2) @ x.T + (x * 2) @ x.T

    x = xp.asarray(noise(80, 80))
    assert sum(k.operations == ("matmul",) for k in xp.explain(twice(xp, x)).kernels) == 1


def test_a_held_value_is_kept_once_it_is_needed_again():
    x, y = xp.asarray(noise(N)), xp.asarray(noise(N, seed=1))
    total = x + y
    counts = []
    for _ in range(3):
        with xp.profile() as profile:
            float(xp.max(total))
        counts.append(moved(profile.kernels) // (4 * N))
    assert counts == [2, 3, 1]


def test_constants_need_no_device():
    with xp.profile() as profile:
        assert bool(xp.asarray(2) * 3 > 5)
    assert not profile.records


def test_an_index_of_known_range_needs_no_read():
    x = xp.asarray(noise(100))
    with xp.profile() as profile:
        xp.evaluate(x[xp.arange(50) * 7 % 100], x[xp.argsort(x)], x[[3, -1]])
    assert not profile.host_reads


def distinct_sources(monkeypatch):
    """Return a set that collects every kernel that is asked for, cached or not."""
    evaluate.forget_plans()
    runtime, sources = xp.Device("cuda")._backend.runtime, set()
    functions = runtime.functions
    monkeypatch.setattr(runtime, "functions", lambda x: sources.update(x) or functions(x))
    return sources


def test_a_thousand_shapes_offsets_and_scalars_compile_a_handful(monkeypatch):
    sources, rng = distinct_sources(monkeypatch), np.random.default_rng(0)
    host = rng.integers(0, 100, (80, 80))
    x = xp.asarray(host)
    for _ in range(1000):
        top, left, height, width, scale = rng.integers(2, 40, 5).tolist()
        key = np.s_[top : top + height, left : left + width]
        assert int(xp.sum(x[key] * scale + top)) == np.sum(host[key] * scale + top)
    assert len(sources) <= 2


def test_small_work_is_fused_once_it_repeats():
    settings.set_fusion("auto")
    evaluate.forget_plans()
    x, counts = xp.asarray(noise(100)), []
    for _ in range(4):
        with xp.profile() as profile:
            xp.evaluate(xp.sqrt(x * 2 + 1))
        counts.append(len(profile.kernels))
    assert counts == [3, 3, 1, 1]


@pytest.mark.parametrize("shape", [(7, 33), (40, 2100), (2100, 40), (2, 40_001), (9001, 3, 4)])
def test_the_order_of_a_sum_ignores_fusion_and_alignment(shape):
    host = noise(*shape)
    padded = xp.asarray(np.concatenate([[0], host.ravel()]).astype("float32"))
    x, shifted = xp.asarray(host), xp.reshape(padded[1:], shape)
    for axis in (None, 0, -1):
        stored = xp.exp(x)
        xp.evaluate(stored)
        want = np.asarray(xp.sum(stored, axis=axis))
        assert_allclose(want, np.exp(host.astype(float)).sum(axis), rtol=1e-5)
        assert_array_equal(np.asarray(xp.sum(xp.exp(shifted), axis=axis)), want)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64"])
@pytest.mark.parametrize("shape", [(2001, 35), (131, 563), (6, 12_002), (3, 40_001), (150, 768)])
def test_exact_reductions_of_awkward_rows(dtype, shape):
    host = np.random.default_rng(0).integers(0, 120, shape).astype(dtype)
    x = xp.asarray(host)
    for axis in (0, 1):
        results = [getattr(xp, name)(x, axis=axis) for name in ("sum", "argmax", "min")]
        xp.evaluate(*results)
        for got, want in zip(
            results, (host.sum(axis), host.argmax(axis), host.min(axis)), strict=True
        ):
            assert_array_equal(np.asarray(got), want, strict=True)


def test_explain_names_operations_bytes_and_cuts():
    x = xp.asarray(noise(ROWS, COLUMNS))
    plan = xp.explain(xp.exp(x) @ x.T + 1)
    assert [kernel.operations for kernel in plan.kernels] == [("exp",), ("matmul",), ("add",)]
    assert "read by a library call" in str(plan)
    assert "exp" in plan.kernels[0].source
    plan = xp.explain(softmax(xp, x))
    assert plan.nbytes == 2 * 4 * N < plan.unfused_bytes / 3


def test_explain_names_the_cut_at_shared_memory():
    x = xp.asarray(noise(100))
    xp.cuda.device_ptr(x)
    assert "shared" in str(xp.explain(x * 2 + 1))


def test_a_host_read_is_traced_to_its_line():
    x = xp.asarray(noise(100))
    with xp.profile() as profile:
        float(xp.sum(x))
    (read,) = profile.host_reads
    assert read.line.startswith(__file__)
    assert read.line in str(profile)
