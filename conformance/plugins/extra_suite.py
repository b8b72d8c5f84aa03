"""For array-api-extra: its ``library`` fixture yields one more member of its enumeration."""

import pytest
from array_api_extra._lib._backends import Backend

from conformance.plugins import NAME, keep, parameter, supply

OURS = object.__new__(Backend)
OURS._name_, OURS._value_ = NAME.upper(), NAME


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    supply(metafunc, "library", OURS)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    keep(items, lambda item: parameter(item, "library") is OURS)


def pytest_configure(config: pytest.Config) -> None:
    for marker in ("skip_xp_backend", "xfail_xp_backend", "thread_unsafe"):
        config.addinivalue_line("markers", marker)
