"""For scikit-learn: the generators that list namespaces for its tests list ours alone."""

import pytest

from conformance.plugins import NAME, keep


def pytest_configure() -> None:
    from sklearn.utils import _array_api

    ours, numpy = (_array_api.NamespaceAndDevice(name, None) for name in (NAME, "numpy"))
    _array_api.yield_namespaces = lambda include_numpy_namespaces=True: iter([NAME])
    _array_api.yield_namespace_device_dtype_combinations = lambda include_numpy_namespaces=True: (
        (NAME, None, dtype) for dtype in ("float64", "float32")
    )
    _array_api.yield_mixed_namespace_input_permutations = lambda: iter(
        [(ours, numpy, f"{NAME} to numpy"), (numpy, ours, f"numpy to {NAME}")]
    )


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    keep(items, lambda item: NAME in item.name)
