"""What `profile` yields: a record of all that reached a device."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import FrameType

from tenferro_xp._core.events import Event

_PACKAGE = str(Path(__file__).parents[1] / "_")[:-1]


@dataclass(frozen=True)
class Record:
    kind: str
    name: str
    nbytes: int
    at: float  # Seconds into the profile at which the host had issued it.
    line: str  # The innermost line outside this package that led to it.
    _seconds: Callable[[], float] = field(repr=False)

    @cached_property
    def seconds(self) -> float:
        """How long it took. For a kernel, asking waits until the device has run it."""
        return self._seconds()


class Profile:
    def __init__(self) -> None:
        self.records: list[Record] = []
        self._began = time.perf_counter()

    def hear(self, event: Event) -> None:
        at = time.perf_counter() - self._began
        self.records.append(
            Record(event.kind, event.name, event.nbytes, at, _caller(), event.seconds)
        )

    def _of(self, *kinds: str) -> list[Record]:
        return [record for record in self.records if record.kind in kinds]

    @property
    def kernels(self) -> list[Record]:
        return self._of("kernel")

    @property
    def compilations(self) -> list[Record]:
        return self._of("compilation")

    @property
    def host_reads(self) -> list[Record]:
        return self._of("host read")

    @property
    def transfers(self) -> list[Record]:
        return self._of("upload", "download")

    @property
    def headline(self) -> str:
        groups = {
            "kernel": self.kernels,
            "compilation": self.compilations,
            "host read": self.host_reads,
            "transfer": self.transfers,
        }
        return ", ".join(f"{len(x)} {noun}{'s' * (len(x) != 1)}" for noun, x in groups.items())

    def totals(self) -> list[tuple[str, str, int, int, float]]:
        """Return (kind, what, count, bytes, seconds) for each group of like records, slowest first."""
        groups: dict[tuple[str, str], list[Record]] = {}
        for x in self.records:
            what = x.name if x.kind in ("kernel", "compilation") else f"{x.name} at {x.line}"
            groups.setdefault((x.kind, what), []).append(x)
        rows = [
            (*key, len(like), sum(x.nbytes for x in like), sum(x.seconds for x in like))
            for key, like in groups.items()
        ]
        return sorted(rows, key=lambda row: -row[-1])

    def __repr__(self) -> str:
        rows = [
            f"{seconds * 1e6:>12,.1f} us {count:>6} x {format_bytes(nbytes):>9}  {kind}: {what}"
            for kind, what, count, nbytes, seconds in self.totals()
        ]
        return "\n".join([self.headline, *rows])


def _caller() -> str:
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "?"


def format_bytes(nbytes: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if nbytes < 999.5:
            return f"{nbytes:.3g} {unit}"
        nbytes /= 1000
    return f"{nbytes:.3g} TB"
