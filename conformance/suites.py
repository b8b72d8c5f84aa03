"""Where each suite's tests are, and what it needs to run on our arrays."""

import importlib.metadata
import importlib.util
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from conformance import known_failures
from conformance.report import Outcome

# The namespace under test, and the variables that it needs.
MODULES: dict[str, tuple[str, dict[str, str]]] = {
    "tenferro_xp": ("tenferro_xp", {}),
    "cupy": ("array_api_compat.cupy", {}),
    "torch": ("array_api_compat.torch", {"ARRAY_API_TESTS_SKIP_DTYPES": "uint16,uint32,uint64"}),
    "jax": ("jax.numpy", {"JAX_ENABLE_X64": "1", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}),
}


class Suite(NamedTuple):
    root: Path
    files: list[Path]
    plugin: str
    options: list[str]
    environment: dict[str, str]
    chapter: Callable[[Outcome], str]
    excuse: Callable[[Outcome], str | None]


class Consumer(NamedTuple):
    distribution: str
    package: str
    version: str  # The plugin sets private names, which another version may not have.
    marker: str  # What a file that tests other namespaces contains.
    chapter_depth: int  # Which part of a test's dotted path names its chapter.
    quick: tuple[str, ...]
    options: tuple[str, ...] = ()  # Settings of its repository, which its wheel lacks.


CONSUMERS = {
    "scipy": Consumer(
        "scipy",
        "scipy",
        "1.18.1",
        r"[(, ]xp[,)]",
        1,
        (
            "fft/tests/test_helper",
            "test_logsumexp",
            "test_variation",
            "test_entropy",
            "test_quadrature",
        ),
    ),
    "sklearn": Consumer(
        "scikit-learn",
        "sklearn",
        "1.9.1",
        r"yield_namespace|yield_mixed_namespace|parametrize_with_checks",
        1,
        (
            "utils/tests/test_array_api",
            "test_pca",
            "test_data",
            "test_pairwise.",
            "test_naive_bayes",
        ),
    ),
    "extra": Consumer(
        "array-api-extra",
        "array_api_extra",
        "0.12.0",
        r"xp: ArrayNamespace",
        3,
        ("",),
        ("-W", "error"),
    ),
}


def standard(checkout: Path, module: str, examples: int) -> Suite:
    root = checkout.resolve()
    if not (root / "array_api_tests").is_dir():
        sys.exit(f"{checkout} is not a checkout of data-apis/array-api-tests")
    if not (root / "array-api" / "src").is_dir():
        sys.exit(f"{checkout} needs a checkout of data-apis/array-api in its folder array-api")
    name, variables = MODULES[module]
    return Suite(
        root,
        sorted(root.glob("array_api_tests/test_*.py")),
        "standard",
        [f"--max-examples={examples}", "--disable-deadline"],
        {
            "ARRAY_API_TESTS_MODULE": name,
            "ARRAY_API_TESTS_VERSION": "2025.12",
            "GIT_CEILING_DIRECTORIES": str(root.parent),  # It asks git for its own version.
            **variables,
        },
        _chapter(1),
        known_failures.matcher("array-api" if module == "tenferro_xp" else module),
    )


def consumer(name: str, quick: bool) -> Suite:
    wanted = CONSUMERS[name]
    spec = importlib.util.find_spec(wanted.package)
    found = spec and importlib.metadata.version(wanted.distribution)
    if spec is None or spec.origin is None or found != wanted.version:
        sys.exit(f"found version {found}; run: pip install {wanted.distribution}=={wanted.version}")
    package = Path(spec.origin).parent
    files = [
        file
        for file in sorted(package.glob("**/tests/**/test_*.py"))
        if (not quick or any(part in file.as_posix() for part in wanted.quick))
        and re.search(wanted.marker, file.read_text("utf-8"))
    ]
    return Suite(
        package.parent,
        files,
        f"{name}_suite",
        ["-m", "not slow", *wanted.options],
        {"SCIPY_ARRAY_API": "1"},
        _chapter(wanted.chapter_depth),
        known_failures.matcher(name),
    )


def _chapter(depth: int) -> Callable[[Outcome], str]:
    def chapter(outcome: Outcome) -> str:
        parts = re.split(r"\.|::", outcome.test)
        return parts[min(depth, len(parts) - 1)].removeprefix("test_")

    return chapter
