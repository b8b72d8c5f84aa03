"""What `profile` yields: a record of all that reached a device."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from types import FrameType

from tenferro_xp._core.events import Event
from tenferro_xp._graph.reports import Report, counted, format_bytes, format_seconds

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_PYTHON = (os.path.dirname(os.__file__) + os.sep, "<frozen ")
INSTALLED = f"-packages{os.sep}"  # In the path of a library, as in "site-packages/scipy".


@dataclass(frozen=True)
class Record:
    """One thing that a profile heard of."""

    kind: str  # "kernel", "compilation", "host read", "upload" or "download".
    name: str
    nbytes: int
    at: float  # Seconds into the profile at which the host had issued it.
    line: str  # The innermost line outside this package that led to it.
    user_line: str  # The innermost outside any installed library, such as the call to SciPy.
    _seconds: Callable[[], float] = field(repr=False)

    @cached_property
    def seconds(self) -> float:
        """How long it took. For a kernel, asking waits until the device has run it."""
        return self._seconds()


class Profile(Report):
    """What reached a device within a `profile` block. Print it, or show it in a notebook."""

    def __init__(self) -> None:
        self.records: list[Record] = []
        self._began = time.perf_counter()

    def hear(self, event: Event) -> None:
        at = time.perf_counter() - self._began
        self.records.append(
            Record(event.kind, event.name, event.nbytes, at, *_callers(), event.seconds)
        )

    def _of(self, *kinds: str) -> list[Record]:
        return [record for record in self.records if record.kind in kinds]

    @property
    def kernels(self) -> list[Record]:
        """Kernels and library calls; on the CPU device, NumPy calls."""
        return self._of("kernel")

    @property
    def compilations(self) -> list[Record]:
        """Kernels that were in no cache."""
        return self._of("compilation")

    @property
    def host_reads(self) -> list[Record]:
        """Waits for one value, as in ``float(x)`` or ``if x > 0``."""
        return self._of("host read")

    @property
    def transfers(self) -> list[Record]:
        """Uploads and downloads of arrays."""
        return self._of("upload", "download")

    @property
    def headline(self) -> str:
        groups = {
            "kernel": self.kernels,
            "compilation": self.compilations,
            "host read": self.host_reads,
            "transfer": self.transfers,
        }
        return ", ".join(counted(len(x), noun) for noun, x in groups.items())

    def groups(self) -> list[list[Record]]:
        """Return the records that did the same thing for the same line, slowest group first."""
        groups: dict[tuple[str, ...], list[Record]] = {}
        for x in self.records:
            library_line = "" if x.kind in ("kernel", "compilation") else x.line
            name = "" if x.kind == "compilation" else x.name
            groups.setdefault((x.kind, name, library_line, x.user_line), []).append(x)
        return sorted(groups.values(), key=lambda like: -sum(x.seconds for x in like))

    def totals(self) -> list[tuple[str, str, int, int, float]]:
        """Return (kind, what, count, bytes, seconds) for each of the `groups`."""
        return [
            (
                like[0].kind,
                _what(like[0]),
                len(like),
                sum(x.nbytes for x in like),
                sum(x.seconds for x in like),
            )
            for like in self.groups()
        ]

    def __repr__(self) -> str:
        rows = [
            f"{format_seconds(seconds):>9} {count:>6} x {format_bytes(nbytes):>8}  {kind}: {what}"
            for kind, what, count, nbytes, seconds in self.totals()
        ]
        return "\n".join([self.headline, *rows])


def _what(x: Record) -> str:
    if x.kind == "compilation":
        return f"for {x.user_line}"
    inside = f", in {x.line}" if x.kind != "kernel" and x.line != x.user_line else ""
    return f"{x.name} at {x.user_line}{inside}"


def _callers() -> tuple[str, str]:
    """Return a record's `line` and `user_line`."""
    innermost = None
    frame: FrameType | None = sys._getframe()
    while frame:
        path = frame.f_code.co_filename
        if path.startswith("<"):  # Generated code belongs to the module that it runs in.
            path = str(frame.f_globals.get("__file__") or path)
        installed = INSTALLED in path
        if not path.startswith(_PACKAGE) and (installed or not path.startswith(_PYTHON)):
            line = f"{frame.f_code.co_filename}:{frame.f_lineno}"
            innermost = innermost or line
            if not installed:
                return innermost, line
        frame = frame.f_back
    return innermost or "?:0", innermost or "?:0"
