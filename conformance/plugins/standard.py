"""For array-api-tests: no shrinking, which can take minutes, and a peer on the chosen device."""

import os

import pytest
from hypothesis import HealthCheck, Phase, settings


@pytest.hookimpl(trylast=True)
def pytest_configure() -> None:
    settings.register_profile(
        "conformance",
        settings.default,
        phases=[Phase.explicit, Phase.generate],
        database=None,
        # A first draw may compile a kernel or start a driver.
        suppress_health_check=[HealthCheck.too_slow],
    )
    settings.load_profile("conformance")
    _place_peer(os.environ["ARRAY_API_TESTS_MODULE"], os.environ.get("TENFERRO_DEVICE"))


def _place_peer(module: str, device: str | None) -> None:
    if device is None:
        return
    kind, _, number = device.partition(":")
    if module.endswith("torch"):
        import torch

        torch.set_default_device(device)
    elif module.endswith("cupy"):
        import cupy

        if kind != "cuda":
            raise pytest.UsageError(f"CuPy has no device {device}")
        cupy.cuda.Device(int(number or 0)).use()
    elif module.startswith("jax"):
        import jax

        jax.config.update("jax_default_matmul_precision", "float32")
        jax.config.update("jax_default_device", jax.devices(kind)[int(number or 0)])
