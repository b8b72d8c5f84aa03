"""Tests run on the CPU device and on "cuda:0": a GPU if there is one, else the emulator."""

import pytest

import tenferro_xp as xp
from tenferro_xp._api import linear_algebra
from tenferro_xp._graph import settings
from tests import emulator

pytest_plugins = ["tests.emulator.plugin"]


def _default(name):
    if name == "cuda" and emulator.active and emulator.unavailable():
        pytest.skip(emulator.unavailable())
    return xp.default_device(name)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Each device in turn, as the default one."""
    with _default(request.param) as chosen:
        yield chosen


@pytest.fixture
def gpu():
    with _default("cuda") as chosen:
        yield chosen


@pytest.fixture
def always_fuse():
    before = settings.fusion
    settings.set_fusion("always")
    yield
    settings.set_fusion(before)


@pytest.fixture
def library_products(monkeypatch):
    """Send even small matrix products to the routines that large ones use."""
    monkeypatch.setattr(linear_algebra, "MAX_SUMMED_PRODUCTS", 0)
    linear_algebra._plan.cache_clear()
    yield
    linear_algebra._plan.cache_clear()
