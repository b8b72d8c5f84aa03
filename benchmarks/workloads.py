"""Programs as people write them, each against any namespace `xp`.

To add one, write its function under ``@program``: its group, its inputs as a function of `draw`
and a size, and its large and small sizes. Then see that a smoke run notes no graph break:
array-api-compat causes one in torch.compile for ``maximum(x, 0.0)`` and its kin.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = Any
Namespace: TypeAlias = Any
Function = Callable[..., Any]

F32, F64 = "float32", "float64"
INTERIOR = (slice(1, -1), slice(1, -1))


class Program(NamedTuple):
    run: Function
    group: str
    inputs: Function
    large: Any
    small: Any
    options: dict[str, Any]  # Further fields of its `Case`.


PROGRAMS: list[Program] = []


def program(
    group: str, inputs: Function, *, large: Any, small: Any, **options: Any
) -> Callable[[Function], Function]:
    def register(run: Function) -> Function:
        PROGRAMS.append(Program(run, group, inputs, large, small, options))
        return run

    return register


def assign(array: Array, index: Any, value: Array) -> Array:
    """``array[index] = value``, in place in every library but JAX, which has no such thing."""
    if hasattr(array, "at"):
        return array.at[index].set(value)
    array[index] = value
    return array


def normal_cdf(xp: Namespace, x: Array) -> Array:
    """The usual five-term approximation: the standard has no error function."""
    k = 1.0 / (1.0 + 0.2316419 * xp.abs(x))
    series = k * (
        0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429)))
    )
    tail = xp.exp(-0.5 * x * x) / math.sqrt(2 * math.pi) * series
    return xp.where(x > 0, 1.0 - tail, tail)


@program(
    "finance",
    lambda draw, n: (draw(n, F64, 5, 30), draw(n, F64, 1, 100), draw(n, F64, 0.25, 10)),
    large=2**25,
    small=2000,
)
def black_scholes(xp: Namespace, spot: Array, strike: Array, years: Array) -> Any:
    rate, volatility = 0.02, 0.30
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    d2 = d1 - spread
    discounted = strike * xp.exp(-rate * years)
    n1, n2 = normal_cdf(xp, d1), normal_cdf(xp, d2)
    call = spot * n1 - discounted * n2
    put = discounted * (1.0 - n2) - spot * (1.0 - n1)
    return call, put


@program(
    "finance",
    lambda draw, shape: (draw(shape, F64, -(3**0.5), 3**0.5),),
    large=(200_000, 252),
    small=(200, 21),
)
def asian_option(xp: Namespace, shocks: Array) -> Any:
    spot, strike, rate, volatility = 100.0, 100.0, 0.03, 0.2
    dt = 1.0 / shocks.shape[1]
    returns = (rate - 0.5 * volatility**2) * dt + volatility * math.sqrt(dt) * shocks
    paths = spot * xp.exp(xp.cumulative_sum(returns, axis=1))
    average = xp.mean(paths, axis=1)
    payoff = math.exp(-rate) * xp.where(average > strike, average - strike, 0.0)
    return xp.mean(payoff), xp.std(payoff) / math.sqrt(shocks.shape[0])


@program(
    "statistics", lambda draw, shape: (draw(shape, F64, 0, 9),), large=(2**21, 30), small=(100, 30)
)
def standardize(xp: Namespace, x: Array) -> Any:
    return (x - xp.mean(x, axis=0)) / xp.std(x, axis=0)


@program("statistics", lambda draw, n: (draw(n, F64, 1, 50), draw(n)), large=2**25, small=4000)
def weighted_moments(xp: Namespace, prices: Array, weights: Array) -> Any:
    x = xp.log(prices)
    w = weights / xp.sum(weights)
    mean = xp.sum(w * x)
    deviation = x - mean
    variance = xp.sum(w * deviation**2)
    skewness = xp.sum(w * deviation**3) / variance**1.5
    kurtosis = xp.sum(w * deviation**4) / variance**2 - 3.0
    return mean, variance, skewness, kurtosis


@program(
    "normalization",
    lambda draw, shape: (draw(shape, F32, -4, 4),),
    large=(32_768, 4096),
    small=(32, 128),
)
def softmax(xp: Namespace, x: Array) -> Any:
    e = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return e / xp.sum(e, axis=-1, keepdims=True)


@program(
    "normalization",
    lambda draw, shape: (
        *(draw(shape, F32, -1, 1) for _ in range(2)),
        *(draw(shape[-1], F32) for _ in range(2)),
    ),
    large=(64, 1024, 768),
    small=(2, 16, 96),
)
def layer_norm(xp: Namespace, x: Array, residual: Array, gain: Array, bias: Array) -> Any:
    x = x + residual
    mean = xp.mean(x, axis=-1, keepdims=True)
    variance = xp.var(x, axis=-1, keepdims=True)
    return (x - mean) / xp.sqrt(variance + 1e-5) * gain + bias


@program(
    "clustering",
    lambda draw, size: (
        draw((size[0], size[2]), F32),
        draw(size[1:], F32),
        draw.library.upload(np.arange(size[1])),
    ),
    large=(500_000, 32, 16),
    small=(500, 5, 4),
)
def kmeans_step(xp: Namespace, points: Array, centers: Array, clusters: Array) -> Any:
    distances = xp.sum((points[:, None, :] - centers[None, :, :]) ** 2, axis=-1)
    labels = xp.argmin(distances, axis=1)
    members = xp.astype(labels[:, None] == clusters, points.dtype)
    counts = xp.sum(members, axis=0) + 1e-9
    return members.T @ points / counts[:, None], xp.sum(xp.min(distances, axis=1))


@program("stencils", lambda draw, n: (draw((n, n)),), large=4096, small=64)
def heat_in_place(xp: Namespace, u: Array) -> Any:
    for _ in range(10):
        u = assign(u, INTERIOR, 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]))
    return u


def periodic_laplacian(xp: Namespace, z: Array) -> Array:
    vertical = xp.roll(z, 1, axis=0) + xp.roll(z, -1, axis=0)
    return vertical + xp.roll(z, 1, axis=1) + xp.roll(z, -1, axis=1) - 4.0 * z


@program(
    "stencils",
    lambda draw, n: (draw((n, n), F32, 0.5, 1), draw((n, n), F32, 0, 0.25)),
    large=4096,
    small=48,
)
def gray_scott(xp: Namespace, u: Array, v: Array) -> Any:
    feed, kill = 0.035, 0.065
    for _ in range(5):
        reaction = u * v * v
        u = u + 0.16 * periodic_laplacian(xp, u) - reaction + feed * (1.0 - u)
        v = v + 0.08 * periodic_laplacian(xp, v) + reaction - (feed + kill) * v
    return u, v


@program("particles", lambda draw, n: (draw((n, 3), F32), draw(n, F32)), large=8192, small=48)
def all_pairs_forces(xp: Namespace, positions: Array, masses: Array) -> Any:
    offsets = positions[None, :, :] - positions[:, None, :]
    squared = xp.sum(offsets**2, axis=-1) + 1e-3
    strength = masses[None, :] / (squared * xp.sqrt(squared))
    return xp.sum(offsets * strength[:, :, None], axis=1)


def gradient_step(xp: Namespace, x: Array, r: Array, p: Array, residual: Array) -> Any:
    """One conjugate-gradient step on a periodic, tridiagonal system."""
    ap = 3.0 * p - xp.roll(p, 1) - xp.roll(p, -1)
    alpha = residual / xp.sum(p * ap)
    x = x + alpha * p
    r = r - alpha * ap
    new_residual = xp.sum(r * r)
    return x, r, r + (new_residual / residual) * p, new_residual


@program("solvers", lambda draw, n: (draw(n, F64, -1, 1),), large=2**24, small=4000)
def conjugate_gradient(xp: Namespace, b: Array) -> Any:
    x, r, p, residual = xp.zeros_like(b), b, b, xp.sum(b * b)
    for _ in range(8):
        x, r, p, residual = gradient_step(xp, x, r, p, residual)
    return x, residual


def newton_step(xp: Namespace, anomaly: Array, mean: Array, eccentricity: Array) -> Any:
    error = anomaly - eccentricity * xp.sin(anomaly) - mean
    correction = error / (1.0 - eccentricity * xp.cos(anomaly))
    return anomaly - correction, xp.max(xp.abs(correction))


@program(
    "solvers",
    lambda draw, n: (draw(n, F64, 0, 2 * math.pi), draw(n, F64, 0, 0.7)),
    large=2**24,
    small=3000,
    step=newton_step,
)
def kepler_until_converged(
    xp: Namespace, mean: Array, eccentricity: Array, step: Function = newton_step
) -> Any:
    anomaly = mean
    for _ in range(50):
        anomaly, change = step(xp, anomaly, mean, eccentricity)
        if float(change) < 1e-10:
            break
    return anomaly


@program(
    "optimizers",
    lambda draw, n: (*(draw(n, F32, -1, 1) for _ in range(3)), draw(n, F32, 0.1, 1)),
    large=2**26,
    small=4000,
)
def adam(xp: Namespace, weights: Array, gradient: Array, m: Array, v: Array) -> Any:
    rate, beta1, beta2, decay, step = 1e-3, 0.9, 0.999, 0.01, 100
    m *= beta1
    m += (1 - beta1) * gradient
    v *= beta2
    v += (1 - beta2) * gradient**2
    m_hat, v_hat = m / (1 - beta1**step), v / (1 - beta2**step)
    weights -= rate * (m_hat / (xp.sqrt(v_hat) + 1e-8) + decay * weights)
    return weights, m, v


@program(
    "images",
    lambda draw, shape: (draw((*shape, 3), "uint8", 0, 256),),
    large=(4320, 7680),
    small=(36, 48),
)
def sobel_edges(xp: Namespace, image: Array) -> Any:
    rgb = xp.astype(image, xp.float32) / 255.0
    gray = 0.299 * rgb[..., 0] + 0.587 * rgb[..., 1] + 0.114 * rgb[..., 2]
    top, middle, bottom = gray[:-2, :], gray[1:-1, :], gray[2:, :]
    smooth, difference = top + 2.0 * middle + bottom, bottom - top
    gx = smooth[:, 2:] - smooth[:, :-2]
    gy = difference[:, :-2] + 2.0 * difference[:, 1:-1] + difference[:, 2:]
    magnitude = xp.sqrt(gx**2 + gy**2)
    return magnitude / xp.max(magnitude)


@program(
    "fft",
    lambda draw, shape: (draw(shape, F32, -1, 1), draw(shape[1], F32)),
    large=(65_536, 1024),
    small=(16, 256),
)
def welch_spectrum(xp: Namespace, segments: Array, window: Array) -> Any:
    detrended = segments - xp.mean(segments, axis=-1, keepdims=True)
    power = xp.abs(xp.fft.rfft(detrended * window, axis=-1)) ** 2
    return 10.0 * xp.log10(xp.mean(power, axis=0) / xp.sum(window**2))


@program(
    "matmul",
    lambda draw, size: (
        draw(size, F32, -1, 1),
        draw((size[1], 4 * size[1]), F32, -0.05, 0.05),
        draw(4 * size[1], F32),
        draw((4 * size[1], size[1]), F32, -0.05, 0.05),
    ),
    large=(16_384, 512),
    small=(64, 32),
)
def gelu_mlp(xp: Namespace, x: Array, w1: Array, b1: Array, w2: Array) -> Any:
    h = x @ w1 + b1
    h = 0.5 * h * (1.0 + xp.tanh(math.sqrt(2 / math.pi) * (h + 0.044715 * h**3)))
    return x + h @ w2


# The programs below were written after the planner and the kernels had been tuned.


@program(
    "finance",
    lambda draw, shape: (draw(shape, F64, -0.02, 0.021), draw(shape[1], F64)),
    large=(2520, 16_384),
    small=(252, 16),
)
def portfolio_risk(xp: Namespace, returns: Array, weights: Array) -> Any:
    excess = xp.log1p(returns) - 0.0001
    downside = xp.sqrt(xp.mean(xp.where(excess < 0, excess, 0.0) ** 2, axis=0))
    sharpe = xp.mean(excess, axis=0) / xp.std(excess, axis=0) * math.sqrt(252)
    daily = xp.sum(returns * (weights / xp.sum(weights)), axis=1)
    return sharpe, xp.mean(excess, axis=0) / downside, xp.min(daily)


@program(
    "statistics",
    lambda draw, size: (draw(size[0], F32, -3, 3), draw(size[1], F32, -3, 3)),
    large=(65_536, 2048),
    small=(200, 25),
)
def kernel_density(xp: Namespace, samples: Array, grid: Array) -> Any:
    bandwidth = 1.06 * xp.std(samples) * samples.shape[0] ** -0.2
    z = (grid[:, None] - samples) / bandwidth
    return xp.mean(xp.exp(-0.5 * z * z), axis=1) / (bandwidth * math.sqrt(2 * math.pi))


@program(
    "normalization",
    lambda draw, shape: (draw(shape, F32, -2, 2), *(draw((shape[1], 1, 1), F32) for _ in "gb")),
    large=(64, 256, 56, 56),
    small=(4, 16, 8, 8),
)
def batch_norm_swish(xp: Namespace, x: Array, gain: Array, bias: Array) -> Any:
    mean = xp.mean(x, axis=(0, 2, 3), keepdims=True)
    variance = xp.mean((x - mean) ** 2, axis=(0, 2, 3), keepdims=True)
    y = gain * (x - mean) / xp.sqrt(variance + 1e-5) + bias
    return y / (1.0 + xp.exp(-y))


@program(
    "clustering",
    lambda draw, size: (draw(size[0], F64, -4, 4), draw(size[1], F64, -3, 3)),
    large=(2**22, 8),
    small=(1000, 3),
)
def gaussian_mixture(xp: Namespace, x: Array, means: Array) -> Any:
    variances, weights = xp.ones_like(means), xp.ones_like(means) / means.shape[0]
    for _ in range(3):
        density = xp.exp(-0.5 * (x[:, None] - means) ** 2 / variances) / xp.sqrt(variances)
        shares = weights * density
        shares = shares / xp.sum(shares, axis=1, keepdims=True)
        totals = xp.sum(shares, axis=0)
        means = xp.sum(shares * x[:, None], axis=0) / totals
        variances = xp.sum(shares * (x[:, None] - means) ** 2, axis=0) / totals
        weights = totals / x.shape[0]
    return means, variances, weights


@program(
    "stencils", lambda draw, n: (draw((n, n, n), F32), draw((n, n, n), F32)), large=320, small=16
)
def wave_3d(xp: Namespace, u: Array, previous: Array) -> Any:
    inner = (slice(1, -1),) * 3
    for _ in range(4):
        neighbours = u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1]
        neighbours = neighbours + u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2]
        step = 2.0 * u[inner] - previous[inner] + 0.1 * (neighbours - 6.0 * u[inner])
        u, previous = assign(xp.zeros_like(u), inner, step), u
    return u


@program(
    "particles",
    lambda draw, n: (draw((n, 3), F32), draw((n, 3), F32, -1, 1)),
    large=2**23,
    small=1000,
)
def bouncing_particles(xp: Namespace, position: Array, velocity: Array) -> Any:
    for _ in range(5):
        speed = xp.sqrt(xp.sum(velocity**2, axis=1, keepdims=True))
        velocity = velocity - 0.01 * (0.3 * speed * velocity + position - 0.5)
        position = position + 0.01 * velocity
        velocity = xp.where((position < 0) | (position > 1), -velocity, velocity)
    return position, velocity, 0.5 * xp.sum(velocity**2)


@program(
    "optimizers",
    lambda draw, shape: (draw(shape, F32, -1, 1), draw(shape[0], F32)),
    large=(2**21, 32),
    small=(400, 10),
)
def logistic_descent(xp: Namespace, features: Array, labels: Array) -> Any:
    weights = xp.zeros_like(features[0, :])
    for _ in range(5):
        predicted = 1.0 / (1.0 + xp.exp(-(features @ weights)))
        gradient = features.T @ (predicted - labels) / features.shape[0] + 1e-3 * weights
        weights = weights - 0.5 * gradient
    loss = -xp.mean(labels * xp.log(predicted) + (1.0 - labels) * xp.log(1.0 - predicted))
    return weights, loss


@program(
    "images", lambda draw, n: (draw(n, F32, -2, 0.5), draw(n, F32, -1.2, 1.2)), large=4096, small=60
)
def mandelbrot(xp: Namespace, columns: Array, rows: Array) -> Any:
    x, y = columns[None, :] + 0.0 * rows[:, None], rows[:, None] + 0.0 * columns[None, :]
    real, imaginary, counts = x, y, xp.zeros_like(x, dtype=xp.int32)
    for _ in range(12):
        inside = real * real + imaginary * imaginary <= 4.0
        counts = counts + xp.astype(inside, xp.int32)
        squared = real * real - imaginary * imaginary + x
        imaginary = xp.where(inside, 2.0 * real * imaginary + y, imaginary)
        real = xp.where(inside, squared, real)
    return counts
