"""Calls into SciPy and scikit-learn, which see only that their arguments are some library's arrays.

Workers set SCIPY_ARRAY_API=1. Only they import SciPy and scikit-learn.
"""

import importlib
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from typing import Any, NamedTuple

from benchmarks import report
from benchmarks.case import Case, Setup
from benchmarks.harness import Session
from benchmarks.inputs import Draw
from benchmarks.libraries import EAGER, OURS

Function = Callable[..., Any]

# Rows of a large input are divided by this.
SHRINK = {"large": 1, "medium": 100}
SMOKE_ROWS = 101


class Consumer(NamedTuple):
    name: str  # What `run` is given as its first argument, imported.
    rows: int
    inputs: Function  # inputs(draw, rows)
    run: Function = lambda function, *arrays: function(*arrays)
    tolerance: float = 1e-6


def vectors(count: int, low: float = 0.01, high: float = 0.99) -> Function:
    return lambda draw, n: [draw(n, "float64", low, high) for _ in range(count)]


def tables(count: int, columns: int) -> Function:
    return lambda draw, n: [draw((n, columns), "float64", 0.01, 1) for _ in range(count)]


def regression(draw: Draw, n: int) -> list[Any]:
    x = draw((n, 50), "float64", -1, 1) * draw(50, "float64", 0.5, 2)
    return [x, x @ draw(50, "float64", -1, 1) + draw(n, "float64", -3, 3)]


def classification(draw: Draw, n: int) -> list[Any]:
    x, y = regression(draw, n)
    return [x, draw.xp.astype(y > 0, draw.xp.int64)]


def blobs(draw: Draw, n: int) -> list[Any]:
    centers = draw((4, 8), "float64", -3, 3)
    points = draw.xp.take(centers, draw(n, "int64", 0, 4), axis=0)
    return [points + draw((n, 8), "float64", -1, 1), centers]


def fit_mixture(model: Any, x: Any, centers: Any) -> Any:
    options = {"init_params": "random_from_data", "random_state": 0, "max_iter": 5, "tol": 0}
    return model(4, means_init=centers, **options).fit(x).means_


def cube_root(find_root: Any, c: Any) -> Any:
    return find_root(lambda x, c: x**3 - c, (0 * c, 1 + c), args=(c,)).x


def rotate(rotation: Any, first: Any, second: Any) -> Any:
    return (rotation.from_quat(first) * rotation.from_quat(second)).apply(first[:, :3])


def fit_transform(model: Any, x: Any) -> Any:
    return model().fit_transform(x)


def statistic_and_pvalue(test: Any, *samples: Any) -> Any:
    result = test(*samples)
    return result.statistic, result.pvalue


CONSUMERS = [
    Consumer("scipy.stats.zscore", 2**20, tables(1, 32)),
    Consumer("scipy.stats.describe", 2**20, tables(1, 32), lambda f, x: f(x)[2:]),
    Consumer("scipy.stats.skew", 2**25, vectors(1)),
    Consumer("scipy.stats.ttest_ind", 2**18, tables(2, 64), statistic_and_pvalue),
    # The p-value that JAX gives for so many samples is good to four digits only.
    Consumer("scipy.stats.pearsonr", 2**24, vectors(2), statistic_and_pvalue, tolerance=1e-3),
    Consumer("scipy.stats.entropy", 2**18, tables(2, 64), lambda f, p, q: f(p, q, axis=1)),
    Consumer("scipy.stats.gmean", 2**20, tables(1, 32)),
    Consumer("scipy.special.logsumexp", 2**15, tables(1, 1000), lambda f, x: f(x, axis=1)),
    Consumer("scipy.special.log_softmax", 2**15, tables(1, 1000), lambda f, x: f(x, axis=1)),
    Consumer("scipy.special.ndtr", 2**25, vectors(1, -4, 4)),
    Consumer("scipy.fft.rfft", 2**15, tables(1, 1024)),
    Consumer("scipy.integrate.simpson", 2**15, tables(1, 1001)),
    Consumer("scipy.integrate.trapezoid", 2**24, vectors(2)),
    Consumer("scipy.optimize.elementwise.find_root", 2**21, vectors(1, 1, 9), cube_root),
    Consumer("scipy.spatial.transform.Rotation", 2**22, tables(2, 4), rotate),
    Consumer("sklearn.preprocessing.StandardScaler", 2**20, tables(1, 32), fit_transform),
    Consumer("sklearn.preprocessing.MinMaxScaler", 2**20, tables(1, 32), fit_transform),
    Consumer("sklearn.preprocessing.normalize", 2**20, tables(1, 32)),
    Consumer(
        "sklearn.decomposition.PCA",
        2**19,
        lambda draw, n: regression(draw, n)[:1],
        lambda model, x: model(8, svd_solver="covariance_eigh").fit_transform(x),
    ),
    Consumer(
        "sklearn.linear_model.Ridge",
        2**18,
        regression,
        lambda model, x, y: model(solver="svd").fit(x, y).predict(x),
    ),
    Consumer(
        "sklearn.linear_model.LogisticRegression",
        2**19,
        classification,
        lambda model, x, y: model(max_iter=20).fit(x, y).predict_proba(x),
        tolerance=1e-3,
    ),
    Consumer("sklearn.mixture.GaussianMixture", 2**20, blobs, fit_mixture, tolerance=1e-3),
    Consumer("sklearn.metrics.r2_score", 2**24, vectors(2)),
    Consumer("sklearn.metrics.mean_poisson_deviance", 2**24, vectors(2)),
    Consumer(
        "sklearn.metrics.pairwise.rbf_kernel", 2**15, tables(1, 32), lambda f, x: f(x, x[:2000, :])
    ),
    Consumer(
        "sklearn.metrics.pairwise.cosine_similarity",
        2**15,
        tables(1, 32),
        lambda f, x: f(x, x[:2000, :]),
    ),
]


@cache
def load(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    if module.startswith("sklearn"):
        importlib.import_module("sklearn").set_config(array_api_dispatch=True)
    return getattr(importlib.import_module(module), attribute)


def cases(setup: Setup) -> list[Case]:
    def inputs(consumer: Consumer, rows: int, draw: Draw) -> tuple[Any, ...]:
        draw.library.make_default()  # Both make some arrays without naming a device.
        load(consumer.name)
        return tuple(consumer.inputs(draw, rows))

    def run(consumer: Consumer, xp: Any, *arrays: Any) -> Any:
        return consumer.run(load(consumer.name), *arrays)

    return [
        Case(
            consumer.name.rpartition(".")[2],
            size,
            consumer.name.partition(".")[0],
            partial(inputs, consumer, SMOKE_ROWS if setup.smoke else consumer.rows // shrink),
            partial(run, consumer),
            tolerance=consumer.tolerance,
        )
        for size, shrink in SHRINK.items()
        for consumer in CONSUMERS
    ]


def main(session: Session) -> None:
    session.results["versions"] |= {name: version(name) for name in ("scipy", "scikit-learn")}
    rows = session.compare(session.choose((OURS, *EAGER)))
    print()
    report.target(
        "Large against the best peer", report.ratios(report.of_size(rows, "large")), 2, 0.9
    )
    report.target(
        "Medium against the best peer", report.ratios(report.of_size(rows, "medium")), None
    )
