"""One pytest plugin for each suite. They change which namespace is tested, and never a test."""

from collections.abc import Callable

import pytest

NAME = "tenferro_xp"


def keep(items: list[pytest.Item], wanted: Callable[[pytest.Item], bool]) -> None:
    items[:] = [item for item in items if wanted(item)]


def supply(metafunc: pytest.Metafunc, fixture: str, value: object) -> None:
    """Make ``value`` the only parameter of a fixture, unless the test chooses its own."""
    marks = metafunc.definition.iter_markers("parametrize")
    if fixture in metafunc.fixturenames and not any(fixture in _names(mark) for mark in marks):
        mark = pytest.mark.parametrize(fixture, [value], ids=[NAME], indirect=True)
        metafunc.definition.add_marker(mark)


def _names(mark: pytest.Mark) -> list[str]:
    names = mark.args[0] if mark.args else mark.kwargs["argnames"]
    return names.replace(",", " ").split() if isinstance(names, str) else list(names)


def parameter(item: pytest.Item, name: str) -> object:
    return item.callspec.params.get(name) if hasattr(item, "callspec") else None
