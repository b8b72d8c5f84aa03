"""The pytest plugin that installs the emulator where there is no GPU."""

import pytest

from tenferro_xp._backends.cuda import discovery
from tests import emulator

if not discovery.usable_count():
    emulator.install()


def pytest_configure(config):
    config.addinivalue_line("markers", "real_gpu: needs a GPU; the emulator will not do")
    config.addinivalue_line("markers", "emulated: looks inside the emulator; a GPU will not do")


def pytest_report_header():
    gpus = discovery.system().gpus
    return f"cuda:0: {gpus[0].name if gpus else emulator.unavailable()}"


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_gpu") and emulator.active:
        pytest.skip("needs a real GPU")
    if item.get_closest_marker("emulated") and (not emulator.active or emulator.unavailable()):
        pytest.skip("needs the emulator")


@pytest.fixture(autouse=True)
def no_write_out_of_bounds():
    yield
    if emulator.active:
        from tests.emulator.driver import overruns

        found, overruns[:] = overruns[:], []
        assert not found
