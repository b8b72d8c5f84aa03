"""For SciPy: its ``xp`` fixture yields our namespace and no other."""

import pytest

import tenferro_xp as xp
from conformance.plugins import NAME, keep, parameter, supply


def pytest_configure() -> None:
    from scipy import conftest

    conftest.xp_known_backends.add(NAME)
    if xp.empty(0).device != xp.Device("cpu"):
        conftest.xp_skip_cpu_only_backends.add(NAME)


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    supply(metafunc, "xp", xp)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    keep(items, lambda item: parameter(item, "xp") is xp)
