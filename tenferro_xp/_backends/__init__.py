"""Devices: names resolve to backends here, and a backend is imported only when it is asked for."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any
from weakref import ReferenceType, ref

from tenferro_xp._core.backend import Backend

in_use: list[ReferenceType[Backend]] = []


class Device:
    """Where an array lives: ``Device("cpu")`` or ``Device("cuda:0")``."""

    __slots__ = ("_backend", "_name")
    _backend: Backend
    _name: str

    def __new__(cls, name: str | Device) -> Device:
        device: Device = resolve(name).device
        return device

    @classmethod
    def _of(cls, backend: Backend, name: str) -> Device:
        """Make the one device object of a backend."""
        device = object.__new__(cls)
        device._backend, device._name = backend, name
        in_use.append(ref(backend, in_use.remove))
        return device

    def __str__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"Device({self._name!r})"

    def __reduce__(self) -> tuple[Callable[..., Device], tuple[str]]:
        return Device, (self._name,)

    def __copy__(self) -> Device:
        return self

    def __deepcopy__(self, memo: object) -> Device:
        return self


_chosen: ContextVar[Backend | None] = ContextVar("default_device", default=None)


def resolve(device: Any) -> Backend:
    """Return the backend of a device or of its name; for None, that of the default device."""
    if device is None:
        return _chosen.get() or _process_default()
    if isinstance(device, Device):
        return device._backend
    if isinstance(device, str):
        return _named(device)
    raise TypeError(f"a device is a Device or a name such as 'cuda:0' or 'cpu', not {device!r}")


@contextlib.contextmanager
def default_device(device: Device | str, /) -> Iterator[Device]:
    """Place new arrays on ``device`` within the ``with`` block, in this thread or task."""
    backend = resolve(device)
    token = _chosen.set(backend)
    try:
        yield backend.device
    finally:
        _chosen.reset(token)


def available() -> tuple[Device, ...]:
    """Return every GPU, then the CPU."""
    from tenferro_xp._backends.cuda import discovery

    return (*(Device(f"cuda:{k}") for k in range(discovery.usable_count())), Device("cpu"))


@functools.lru_cache(maxsize=64)
def _named(name: str) -> Backend:
    match = re.fullmatch(r"(cpu)(?::0)?|cuda(?::([0-9]+))?", name.strip().lower())
    if match is None:
        raise ValueError(f"unknown device {name!r}; expected 'cpu', 'cuda' or 'cuda:N'")
    if match[1]:
        from tenferro_xp._backends.cpu.backend import CPU

        return CPU
    from tenferro_xp._backends.cuda.backend import shared_backend

    return shared_backend(int(match[2] or 0))


@functools.cache
def _process_default() -> Backend:
    if name := os.environ.get("TENFERRO_DEVICE"):
        return _named(name)
    from tenferro_xp._backends.cuda import discovery

    return _named("cuda:0" if discovery.usable_count(warn=True) else "cpu")
