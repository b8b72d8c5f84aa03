"""What explanations and profiles share: how they are shown, and how they word quantities."""

from collections.abc import Callable
from typing import Any, ClassVar


class Report:
    """Text in a terminal, and a drawing in a notebook."""

    draw: ClassVar[Callable[[Any], str]]  # `_interop` supplies it.

    def _repr_html_(self) -> str:
        return Report.draw(self)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_bytes(nbytes: float) -> str:
    return _in_units(nbytes, "B", "kB", "MB", "GB", "TB", "PB", "EB")


def format_seconds(seconds: float) -> str:
    return _in_units(seconds * 1e9, "ns", "us", "ms", "s")


def _in_units(amount: float, *units: str) -> str:
    for unit in units:
        if amount < 999.5:
            return f"{amount:.3g} {unit}"
        amount /= 1000
    return f"{amount * 1000:,.0f} {units[-1]}"
